#include "train/setup/dataset.hpp"

#include <fmt/format.h>

#include "config/key_error.hpp"
#include "rl/normalizer_accumulator.hpp"
#include "rl/spaces/action_scale.hpp"
#include "store/dataset/names.hpp"

namespace rltrain {
namespace {

/// The name of the first part with a real outside its bounds. Empty if there is none.
std::string find_stray_part(const Spaces& spaces, const RowLayout& layout,
                            std::span<const float> observation) {
  for (std::size_t index = 0; index < layout.parts.size(); ++index) {
    const ObservationPart& part = spaces.observation[index];
    if (part.type != ObservationPart::Type::real || part.low.empty()) continue;
    const std::span<const float> values = layout.parts[index].of(observation);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i] < part.low_at(i) || values[i] > part.high_at(i))
        return dataset_names::observations(part);
    }
  }
  return "";
}

/// Warns of data that can be learned from, but not as the user may think.
void add_notices(Plan& plan, const PolicyPlan& policy) {
  Config& config = plan.config;
  const Dataset& data = *policy.data;
  for (const DatasetFile& file : data.files()) {
    const std::string path = file.path().string();
    if (!file.ignored().empty())
      config.notices.push_back(
          fmt::format("{} also has {}, which nothing reads", path, join(file.ignored())));
    if (policy.spaces.has_action_mask && !config.algorithm->capabilities().needs_data &&
        (!file.has(dataset_names::action_masks) ||
         (file.has_next_observations() && !file.has(dataset_names::next_action_masks)))) {
      plan.data_defect = fmt::format(
          "{} lacks action_masks or next_action_masks, so targets would count forbidden actions; "
          "add them, with ones where all is allowed",
          path);
      config.notices.push_back(plan.data_defect);
    }
  }
  if (!data.stray_part().empty()) {
    config.notices.push_back(
        fmt::format("the data's '{}' leave the environment's bounds; they must be as it gives "
                    "them, not normalised",
                    data.stray_part()));
  }
  const Value* n_steps = config.resolved.find_path("algorithm.n_steps");
  const bool needs_order = policy.architecture.graph().state_width > 0 ||
                           config.algorithm->relabels_goals() ||
                           (n_steps != nullptr && n_steps->integer() > 1);
  if (needs_order && 2 * data.episodes() > data.steps()) {
    config.notices.emplace_back(
        "most of the data's episodes are one step long, as if its rows were shuffled; memory, "
        "hindsight and n_steps need them in order");
  }
}

void require_room(const Config& config, const PolicyPlan& policy) {
  const std::size_t needed =
      policy.data->replay_capacity(policy.roles.times(config.sync->actors_per_learner()).count());
  if (config.is_offline() || needed <= config.algorithm->replay_size()) return;
  throw KeyError(
      "algorithm.replay",
      fmt::format("'algorithm.replay' is too small for the data, which needs {}", needed),
      "that is a place for each step, and one more for each episode");
}

void require_next_observations(const Config& config, const DatasetFile& file) {
  if (file.has_next_observations() || !config.algorithm->relabels_goals()) return;
  throw KeyError("data.path", fmt::format("{} has no next_observations, which hindsight needs for "
                                          "the goal that an episode's last step achieved",
                                          file.path().string()));
}

void pin_data(Config& config, const std::string& actual) {
  std::optional<std::string>& checksum = config.data->checksum;
  if (checksum && *checksum != actual) {
    throw KeyError(
        "data.checksum",
        fmt::format("the data is not what this config records: its checksum is {}, not {}", actual,
                    *checksum),
        "restore the files; for a new run on other data, remove this key");
  }
  if (checksum) return;
  checksum = actual;
  config.resolved.find("data")->set("checksum", actual);
}

std::vector<Path> paths_for(const Plan& plan, const PolicyPlan& policy) {
  std::vector<Path> paths = plan.config.data->paths;
  if (plan.policies.size() == 1) return paths;
  std::erase_if(paths, [&](const Path& path) {
    const std::string name = recorded_policy(path);
    if (!name.empty() && std::ranges::count(plan.policies, name, &PolicyPlan::name) == 0) {
      throw Failure(fmt::format("{} is from the policy '{}', which agents.policies does not name",
                                path.string(), name));
    }
    return !name.empty() && name != policy.name;
  });
  if (paths.empty() && plan.config.is_offline()) {
    throw Failure(
        fmt::format("no file has steps for the policy '{0}'; record one with `rltrain "
                    "eval --record FILE --policy {0}`",
                    policy.name));
  }
  return paths;
}

/// Null if no file is for this policy.
std::shared_ptr<const Dataset> read_data(const Plan& plan, const PolicyPlan& policy) try {
  const std::vector<Path> paths = paths_for(plan, policy);
  return paths.empty() ? nullptr : std::make_shared<const Dataset>(policy, paths);
} catch (const Failure& failure) {
  throw KeyError("data.path", failure.what());
}

}  // namespace

Dataset::Dataset(const PolicyPlan& policy, const std::vector<Path>& paths)
    : spaces_(policy.spaces), action_scale_(policy.action_scale) {
  const RowLayout layout = spaces_.row_layout();
  for (const Path& path : paths) {
    const DatasetFile& file = files_.emplace_back(path, spaces_);
    const std::size_t steps_before = steps_;
    file.for_each_step([&](const Transition& step) {
      if (stray_part_.empty()) stray_part_ = find_stray_part(spaces_, layout, step.observation);
      ++steps_;
      episodes_ += step.starts ? 1 : 0;
    });
    if (steps_ == steps_before) {
      throw Failure(
          path.string() +
          " has no step to learn from; a row that times out counts only with next_observations");
    }
  }
}

// An episode has one more observation than steps. So does each piece of an episode that is split
// between two rings.
std::size_t Dataset::replay_capacity(std::size_t num_envs) const {
  return ((steps_ + episodes_) / num_envs + 3) * num_envs;
}

void Dataset::for_each_step(FunctionRef<void(const Transition&)> visit) const {
  std::vector<float> action(spaces_.action_width());
  for (const DatasetFile& file : files_) {
    file.for_each_step([&](Transition step) {
      action_scale_.to_policy(spaces_, step.action, action);
      step.action = action;
      visit(step);
    });
  }
}

void Dataset::fill(Replay& replay) const {
  const std::size_t num_envs = replay.buffer.num_envs();
  const std::size_t ring_capacity = replay_capacity(num_envs) / num_envs;
  std::size_t env_index = 0, entries = 0;
  for_each_step([&](Transition step) {
    if (entries + (step.starts ? 2 : 1) > ring_capacity) {
      ++env_index;
      entries = 0;
      step.starts = true;
    }
    entries += step.starts ? 2 : 1;
    check(env_index < num_envs, "room for the data");
    replay.add(env_index, step);
  });
}

void Dataset::update(Normalizers& normalizers, const PreprocessOptions& options,
                     double gamma) const {
  NormalizerAccumulator accumulator(options, gamma, 1);
  std::vector<double> increment(normalizers.increment_size());
  for_each_step(
      [&](const Transition& step) { accumulator.accumulate(0, step, normalizers, increment); });
  normalizers.merge(increment, normalizers);
}

void attach_data(Plan& plan) try {
  Config& config = plan.config;
  if (!config.data) return;
  std::uint32_t checksum = 0;
  for (PolicyPlan& policy : plan.policies) {
    policy.data = read_data(plan, policy);
    if (!policy.data) continue;
    for (const DatasetFile& file : policy.data->files()) {
      require_next_observations(config, file);
      checksum = file.checksum(checksum);
    }
    add_notices(plan, policy);
    require_room(config, policy);
  }
  pin_data(config, fmt::format("{:08x}", checksum));
} catch (const KeyError& error) {
  throw locate(error, plan.config.resolved);
}

}  // namespace rltrain
