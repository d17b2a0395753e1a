#include "env/plugin_batch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/bytes.hpp"
#include "config/key_error.hpp"

namespace rltrain {
namespace {

constexpr std::size_t max_metrics = 1000;

ObservationPart read_part(const rltrain_part& part, std::string name) {
  if (part.type < RLTRAIN_REAL || part.type > RLTRAIN_BYTE || part.rank > std::size(part.shape))
    throw Failure(fmt::format("{} has type {} and rank {}", name, part.type, part.rank));
  ObservationPart read{std::move(name), Shape(part.shape, part.shape + part.rank),
                       static_cast<ObservationPart::Type>(part.type)};
  // Validate the shape first, since it says how many bounds to read.
  Spaces{{{read.name, read.shape}}, {{.choices = 1}}}.validate();
  if (part.low != nullptr) read.low.assign(part.low, part.low + read.size());
  if (part.high != nullptr) read.high.assign(part.high, part.high + read.size());
  Spaces{{read}, {{.choices = 1}}}.validate();
  return read;
}

void add_action(const rltrain_part& declared, std::vector<ActionPart>& action) {
  const ObservationPart part = read_part(declared, "the action");
  if (declared.type == RLTRAIN_BYTE) throw Failure("an action cannot be bytes");
  if (declared.type == RLTRAIN_CHOICE) {
    for (std::size_t i = 0; i < part.size(); ++i)
      action.push_back({part.choices_at(i), static_cast<std::int64_t>(part.low[i])});
    return;
  }
  ActionPart& reals = action.emplace_back(ActionPart{.low = part.low, .high = part.high});
  reals.low.resize(part.size(), -std::numeric_limits<float>::infinity());
  reals.high.resize(part.size(), std::numeric_limits<float>::infinity());
}

Spaces read_spaces(const rltrain_spaces& declared) {
  if (declared.observation == nullptr) throw Failure("the observation is empty");
  if (declared.action == nullptr) throw Failure("the action is empty");
  Spaces spaces{.observation = {},
                .action = {},
                .has_action_mask = declared.has_action_mask != 0,
                .has_teacher = declared.has_teacher != 0};
  for (const rltrain_part& part : std::span(declared.observation, declared.observation_parts)) {
    const std::string key =
        part.name != nullptr ? part.name : std::to_string(spaces.observation.size());
    spaces.observation.push_back(
        read_part(part, declared.observation_parts == 1 ? "observation" : "observation." + key));
  }
  for (const rltrain_part& part : std::span(declared.action, declared.action_parts)) {
    const std::size_t first = spaces.action.size();
    add_action(part, spaces.action);
    if (declared.action_parts == 1) continue;
    const std::string key =
        part.name != nullptr ? part.name : std::to_string(&part - declared.action);
    for (ActionPart& added : std::span(spaces.action).subspan(first)) added.name = "action." + key;
  }
  spaces.validate();
  return spaces;
}

void require_success(const char* error) {
  if (error != nullptr) throw Failure(error);
}

class PluginBatch final : public Environment {
 public:
  PluginBatch(const rltrain_env& api, const std::string& id, const rltrain_option* options,
              std::size_t num_envs)
      : api_(api) {
    while (instances_.size() < num_envs) {
      void* instance = nullptr;
      rltrain_spaces declared{};
      if (const char* error = api.create(id.c_str(), options, &instance, &declared))
        throw KeyError("env.options", fmt::format("{} cannot be created: {}", id, error));
      instances_.push_back({{instance, api.destroy}});
      const Spaces spaces = read_spaces(declared);
      if (instances_.size() == 1) spaces_ = spaces;
      if (spaces != spaces_) throw Failure("its instances have different spaces");
    }
    layout_ = spaces_.row_layout();
    parts_.resize(layout_.parts.size());
    for (const ActionPart& part : spaces_.action) mask_.resize(mask_.size() + part.choices);
  }

  const Spaces& spaces() const override { return spaces_; }

  void reset(std::size_t env_index, Seed seed, std::span<float> observation) override {
    instances_[env_index].seeds = Random(seed);
    start_episode(instances_[env_index], observation);
  }

  void step(const BatchStep& step) override {
    for (std::size_t i = 0; i < instances_.size(); ++i) {
      if (step.active[i] == 0) continue;
      const std::span<float> row = step.observations.row(i);
      rltrain_result result = result_for(row);
      require_success(api_.step(instances_[i].instance.get(), step.actions.row(i).data(), &result));
      copy_mask(row);
      step.rewards[i] = result.reward;
      step.dones[i] = result.terminated != 0  ? DoneType::terminated
                      : result.truncated != 0 ? DoneType::truncated
                                              : DoneType::none;
      instances_[i].has_stepped = true;
      if (step.dones[i] == DoneType::none) continue;
      std::ranges::copy(row, step.final_observations.row(i).begin());
      start_episode(instances_[i], row);
    }
  }

  Value metrics(std::size_t env_index) override { return instances_[env_index].metrics; }

  bool can_save() const override { return api_.save != nullptr && api_.load != nullptr; }

  std::string save(std::size_t env_index) const override {
    void* instance = instances_[env_index].instance.get();
    std::string own(api_.save(instance, nullptr, 0), '\0');
    if (api_.save(instance, own.data(), own.size()) != own.size())
      throw Failure("the plug-in's `save` gave two sizes for one state");
    std::string state;
    pack(state, instances_[env_index].seeds);
    return state + own;
  }

  void load(std::size_t env_index, std::string_view state) override {
    instances_[env_index].seeds = unpack<Random>(state);
    const std::string aligned(state);
    require_success(
        api_.load(instances_[env_index].instance.get(), aligned.data(), aligned.size()));
  }

 private:
  struct Instance {
    std::unique_ptr<void, void (*)(void*)> instance;
    Random seeds{};
    bool has_stepped = false;
    Value metrics = Value::table();
  };

  rltrain_result result_for(std::span<float> row) {
    for (std::size_t i = 0; i < parts_.size(); ++i) parts_[i] = layout_.parts[i].of(row).data();
    std::ranges::fill(mask_, 1);
    const std::span<float> teacher = layout_.teacher.of(row);
    std::ranges::fill(teacher, std::numeric_limits<float>::quiet_NaN());
    return {parts_.data(), mask_.data(), 0, 0, 0, teacher.data()};
  }

  void copy_mask(std::span<float> row) const {
    std::copy_n(mask_.begin(), layout_.mask.size, layout_.mask.of(row).begin());
  }

  void start_episode(Instance& instance, std::span<float> row) {
    if (api_.metric != nullptr && instance.has_stepped) read_metrics(instance);
    rltrain_result result = result_for(row);
    require_success(api_.reset(instance.instance.get(), instance.seeds.bits(), &result));
    copy_mask(row);
    instance.has_stepped = false;
  }

  void read_metrics(Instance& instance) const {
    instance.metrics.members().clear();
    for (std::size_t index = 0; index < max_metrics; ++index) {
      double value = 0;
      const char* name = api_.metric(instance.instance.get(), index, &value);
      if (name == nullptr) return;
      instance.metrics.set(name, value);
    }
  }

  const rltrain_env& api_;
  std::vector<Instance> instances_;
  Spaces spaces_;
  RowLayout layout_;
  std::vector<void*> parts_;
  std::vector<std::uint8_t> mask_;
};

}  // namespace

std::unique_ptr<Environment> batch_plugin(const rltrain_env& api, const std::string& id,
                                          const rltrain_option* options, std::size_t num_envs) {
  return std::make_unique<PluginBatch>(api, id, options, num_envs);
}

}  // namespace rltrain
