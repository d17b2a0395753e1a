#include "algo/on_policy.hpp"

#include <cmath>

#include "algo/running_network.hpp"
#include "rl/policy.hpp"

namespace rltrain {
namespace {

class PolicyActor final : public Actor {
 public:
  explicit PolicyActor(const ActorContext& context)
      : network_(context, {"policy"}),
        policy_(context.spaces),
        log_std_(log_std_range(context.architecture)),
        mode_(context.mode) {}

  void act(const ParameterView& parameters, const Decisions& decisions) override {
    policy_.assign(network_.forward(parameters, decisions)[0], log_std_.of(parameters.values),
                   decisions.observations);
    for (std::size_t row = 0; row < decisions.actions.rows; ++row) {
      const std::span<float> action = decisions.actions.row(row);
      if (mode_ == Mode::sample) {
        decisions.log_probabilities[row] = policy_.sample(row, decisions.randoms[row], action);
      } else {
        policy_.mode(row, action);
      }
    }
  }

  void persist(const Archive& archive) override { network_.persist(archive); }

 private:
  RunningNetwork network_;
  Policy policy_;
  Range log_std_;
  Mode mode_;
};

}  // namespace

void OnPolicyOptions::declare_keys(Fields& fields) {
  RuleOptions::declare_keys(fields);
  fields.add("lambda", lambda, "GAE's trade of bias for variance; 1: n-step returns")
      .at_least(0)
      .at_most(1);
  fields.add("entropy", entropy, "Weight of the entropy bonus").at_least(0);
  fields.add("value_weight", value_weight, "Weight of the value's mean squared error").at_least(0);
  fields.add("normalize_advantages", normalize_advantages,
             "Give each round's advantages mean 0 and deviation 1");
  fields
      .add("initial_std", initial_std,
           "The learned standard deviation of continuous actions, at the start")
      .above(0);
  fields
      .add("sequence", sequence,
           "For a network with memory: the most steps that a gradient passes back through")
      .at_least(1);
}

NetworkRequest OnPolicyOptions::network_request(const Spaces& spaces, bool separate_groups) const {
  const Policy policy(spaces);
  std::vector<FreeParameter> free;
  if (policy.log_std_width() > 0) {
    free.push_back({"log_std", policy.log_std_width(), static_cast<float>(std::log(initial_std))});
  }
  std::vector<GroupRequest> groups{{"all", {"policy", "value"}, free}};
  if (separate_groups) groups = {{"actor", {"policy"}, free}, {"critic", {"value"}}};
  return {.heads = {{"policy", policy.output_width(), 0.01}, {"value", 1, 1}},
          .groups = groups,
          .acting = {"policy"}};
}

std::unique_ptr<Actor> OnPolicyOptions::make_actor(const ActorContext& context) const {
  return std::make_unique<PolicyActor>(context);
}

Range log_std_range(const Architecture& architecture) {
  const Parameter* log_std = architecture.layout().find("log_std");
  return log_std != nullptr ? log_std->range : Range{};
}

}  // namespace rltrain
