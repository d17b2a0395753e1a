#include <algorithm>
#include <limits>

#include "base/bytes.hpp"
#include "env/plugin/plugin.hpp"

namespace rltrain {
namespace {

class Instances final : public Environment {
 public:
  Instances(const rltrain_env& api, const PluginRequest& request)
      : api_(api), constants_(request.constants) {
    if (api.set == nullptr) require_no_constants(request);
    while (instances_.size() < request.num_envs) {
      void* instance = nullptr;
      rltrain_spaces declared{};
      require_created(api.create(request.id.c_str(), request.options, &instance, &declared),
                      request);
      instances_.push_back({{instance, api.destroy}});
      const Spaces spaces = read_spaces(declared);
      if (instances_.size() == 1) spaces_ = spaces;
      if (spaces != spaces_) throw Failure("its instances have different spaces");
    }
    layout_ = spaces_.row_layout();
    parts_.resize(layout_.parts.size());
    for (const ActionPart& part : spaces_.action) mask_.resize(mask_.size() + part.choices);
    for (const VariedConstant& constant : constants_) {
      for (const double end : {constant.range.from, constant.range.last()})
        set(instances_.front(), constant, end);
    }
  }

  const Spaces& spaces() const override { return spaces_; }

  bool defers_constants() const override { return true; }
  void set_constants(std::size_t env_index, std::span<const double> values) override {
    instances_[env_index].constants.assign(values.begin(), values.end());
  }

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
    const std::string own = read_state(
        [&](void* state, std::size_t capacity) { return api_.save(instance, state, capacity); });
    std::string state;
    pack(state, instances_[env_index].seeds);
    return state + own;
  }

  void load(std::size_t env_index, std::string_view state) override {
    instances_[env_index].seeds = unpack<Random>(state);
    apply_constants(instances_[env_index]);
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
    std::vector<double> constants{};  // For its next episode.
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
    if (api_.metric != nullptr && instance.has_stepped) {
      instance.metrics = read_metrics([&](std::size_t index, double* value) {
        return api_.metric(instance.instance.get(), index, value);
      });
    }
    apply_constants(instance);
    rltrain_result result = result_for(row);
    require_success(api_.reset(instance.instance.get(), instance.seeds.bits(), &result));
    copy_mask(row);
    instance.has_stepped = false;
  }

  void set(Instance& instance, const VariedConstant& constant, double value) const {
    require_set(api_.set(instance.instance.get(), constant.name.c_str(), value), constant, value);
  }

  void apply_constants(Instance& instance) const {
    for (std::size_t i = 0; i < instance.constants.size(); ++i)
      set(instance, constants_[i], instance.constants[i]);
  }

  rltrain_env api_;
  VariedConstants constants_;
  std::vector<Instance> instances_;
  Spaces spaces_;
  RowLayout layout_;
  std::vector<void*> parts_;
  std::vector<std::uint8_t> mask_;
};

}  // namespace

std::unique_ptr<Environment> batch_of_instances(const rltrain_env& api,
                                                const PluginRequest& request) {
  return std::make_unique<Instances>(api, request);
}

}  // namespace rltrain
