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
      const Agents agents = read_declared_agents(declared);
      if (instances_.size() == 1) agents_ = agents;
      if (*agents.front().spaces != spaces() || agents.size() != agents_.size())
        throw Failure("its instances have different spaces");
    }
    layout_ = spaces().row_layout();
    std::size_t choices = 0;
    for (const ActionPart& part : spaces().action) choices += part.choices;
    outputs_.resize(agents_.size(),
                    {std::vector<void*>(layout_.parts.size()), std::vector<std::uint8_t>(choices)});
    for (Output& output : outputs_) results_.push_back(&output.result);
    for (const VariedConstant& constant : constants_) {
      for (const double end : {constant.range.from, constant.range.last()})
        set(instances_.front(), constant, end);
    }
  }

  bool defers_constants() const override { return true; }
  void set_constants(std::size_t env_index, std::span<const double> values) override {
    instances_[env_index].constants.assign(values.begin(), values.end());
  }

  void reset(std::size_t env_index, Seed seed, const BatchStep& step) override {
    instances_[env_index].seeds = Random(seed);
    start_episode(env_index, step);
  }

  void step(const BatchStep& step) override {
    for (std::size_t i = 0; i < instances_.size(); ++i) {
      if (step.active[i] == 0) continue;
      require_success(api_.step(instances_[i].instance.get(),
                                step.actions.row(step.seats(i).offset).data(), prepare(i, step)));
      instances_[i].has_stepped = true;
      bool goes_on = false;
      step.for_each_seat(i, [&](std::size_t seat, std::size_t agent) {
        read_turn(seat, agent, step);
        const rltrain_result& result = outputs_[agent].result;
        step.rewards[seat] = result.reward;
        step.dones[seat] = result.terminated != 0     ? DoneType::terminated
                           : result.truncated == 0    ? DoneType::none
                           : step.has_turn[seat] != 0 ? DoneType::truncated
                                                      : DoneType::abandoned;
        if (step.dones[seat] != DoneType::none) {
          step.has_turn[seat] = 0;
          copy_row(step.observations.row(seat), step.final_observations.row(seat).data());
        }
        goes_on |= step.has_turn[seat] != 0;
      });
      step.endings[i] = goes_on ? 0 : 1;
      if (!goes_on) start_episode(i, step);
    }
  }

  Value metrics(std::size_t env_index) override { return instances_[env_index].metrics; }

  bool can_save() const override { return api_.save != nullptr && api_.load != nullptr; }

  std::string save(std::size_t env_index) const override {
    void* instance = instances_[env_index].instance.get();
    const std::string plugin_state = read_state(
        [&](void* state, std::size_t capacity) { return api_.save(instance, state, capacity); });
    std::string state;
    pack(state, instances_[env_index].seeds);
    return state + plugin_state;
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

  /// What the plug-in fills in for one agent.
  struct Output {
    std::vector<void*> parts;
    std::vector<std::uint8_t> mask;
    rltrain_result result{};
  };

  /// Points each agent's result at its row. Returns the first agent's.
  rltrain_result* prepare(std::size_t env_index, const BatchStep& step) {
    step.for_each_seat(env_index, [&](std::size_t seat, std::size_t agent) {
      const std::span<float> row = step.observations.row(seat);
      auto& [parts, mask, result] = outputs_[agent];
      for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = layout_.parts[i].of(row).data();
      std::ranges::fill(mask, 1);
      const std::span<float> teacher = layout_[Role::teacher].of(row);
      std::ranges::fill(teacher, std::numeric_limits<float>::quiet_NaN());
      result = {parts.data(), mask.data(), 0, 0, 0, teacher.data(), results_.data(), 0};
    });
    return results_.front();
  }

  void read_turn(std::size_t seat, std::size_t agent, const BatchStep& step) const {
    const std::span<float> mask = layout_[Role::action_mask].of(step.observations.row(seat));
    std::copy_n(outputs_[agent].mask.begin(), mask.size(), mask.begin());
    step.has_turn[seat] = outputs_[agent].result.waits == 0 || outputs_.size() == 1 ? 1 : 0;
  }

  void start_episode(std::size_t env_index, const BatchStep& step) {
    Instance& instance = instances_[env_index];
    if (api_.metric != nullptr && instance.has_stepped) {
      instance.metrics = read_metrics([&](std::size_t index, double* value) {
        return api_.metric(instance.instance.get(), index, value);
      });
    }
    apply_constants(instance);
    require_success(
        api_.reset(instance.instance.get(), instance.seeds.bits(), prepare(env_index, step)));
    step.for_each_seat(env_index,
                       [&](std::size_t seat, std::size_t agent) { read_turn(seat, agent, step); });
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
  RowLayout layout_;
  std::vector<Output> outputs_;  // By agent.
  std::vector<rltrain_result*> results_;
};

}  // namespace

std::unique_ptr<Environment> batch_of_instances(const rltrain_env& api,
                                                const PluginRequest& request) {
  return std::make_unique<Instances>(api, request);
}

}  // namespace rltrain
