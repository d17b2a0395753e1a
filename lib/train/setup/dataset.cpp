#include "train/setup/dataset.hpp"

#include <fmt/format.h>

#include "config/key_error.hpp"
#include "rl/action_scale.hpp"
#include "rl/normalizer_accumulator.hpp"

namespace rltrain {
namespace {

void require_room(const Config& config, const Dataset& data) {
  const std::size_t needed = data.replay_capacity(config.env->count);
  if (config.is_offline() || needed <= config.algorithm->replay_size()) return;
  throw KeyError(
      "algorithm.replay",
      fmt::format("'algorithm.replay' is too small for the data, which needs {}", needed));
}

void require_next_observations(const Config& config, const DatasetFile& file) {
  if (file.has_next_observations() || !config.algorithm->relabels_goals()) return;
  throw KeyError("data.path", fmt::format("{} has no next_observations, which hindsight needs for "
                                          "the goal that an episode's last step achieved",
                                          file.path().string()));
}

void pin(Config& config, const Dataset& data) {
  std::optional<std::string>& checksum = config.data->checksum;
  if (checksum && *checksum != data.checksum()) {
    throw KeyError(
        "data.checksum",
        fmt::format("the data is not what this config records: its checksum is {}, not {}",
                    data.checksum(), *checksum),
        "restore the files; for a new run on other data, remove this key");
  }
  if (checksum) return;
  checksum = data.checksum();
  config.resolved.find("data")->set("checksum", *checksum);
}

std::shared_ptr<const Dataset> read_data(const Plan& plan) try {
  return std::make_shared<const Dataset>(plan);
} catch (const Failure& failure) {
  throw KeyError("data.path", failure.what());
}

}  // namespace

Dataset::Dataset(const Plan& plan)
    : spaces_(plan.spaces), rescales_actions_(plan.rescales_actions()) {
  std::uint32_t crc = 0;
  for (const Path& path : plan.config.data->paths) {
    const DatasetFile& file = files_.emplace_back(path, spaces_);
    const std::size_t steps_before = steps_;
    file.for_each_step([this](const Transition& step) {
      ++steps_;
      episodes_ += step.starts ? 1 : 0;
    });
    if (steps_ == steps_before) throw Failure(path.string() + " has no step to learn from");
    crc = file.checksum(crc);
  }
  checksum_ = fmt::format("{:08x}", crc);
}

// An episode has one observation more than it has steps, as has each part of one that is split
// between two rings.
std::size_t Dataset::replay_capacity(std::size_t num_envs) const {
  return ((steps_ + episodes_) / num_envs + 3) * num_envs;
}

void Dataset::for_each_step(FunctionRef<void(const Transition&)> visit) const {
  std::vector<float> action(spaces_.action_width());
  for (const DatasetFile& file : files_) {
    file.for_each_step([&](Transition step) {
      spaces_.to_policy(step.action, action);
      if (rescales_actions_) reals_to_unit(spaces_, action);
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
  plan.data = read_data(plan);
  for (const DatasetFile& file : plan.data->files()) {
    require_next_observations(config, file);
    if (file.ignored().empty()) continue;
    config.notices.push_back(fmt::format("{} also has {}, which nothing reads",
                                         file.path().string(), join(file.ignored())));
  }
  require_room(config, *plan.data);
  pin(config, *plan.data);
} catch (const KeyError& error) {
  throw locate(error, plan.config.resolved);
}

}  // namespace rltrain
