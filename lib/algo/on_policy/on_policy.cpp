#include "algo/on_policy/on_policy.hpp"

#include <fmt/format.h>

#include <cmath>

#include "algo/actor_network.hpp"
#include "config/key_error.hpp"
#include "rl/policy.hpp"

namespace rltrain {
namespace {

class PolicyActor final : public Actor {
 public:
  explicit PolicyActor(const ActorContext& context)
      : context_(context),
        network_(context, {"policy"}),
        policy_(context.spaces),
        log_std_(log_std_range(context.architecture)),
        teacher_(context.spaces.row_layout().teacher) {}

  void act(const ParameterView& parameters, const ActionBatch& batch) override {
    const std::span<const std::size_t> rows = choose_rows(batch);
    const ConstMatrix outputs = network_.forward(parameters, batch, rows)[0];
    policy_.assign(outputs, log_std_.of(parameters.values), network_.observations());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::span<float> action = batch.actions.row(rows[i]);
      if (context_.mode == Mode::sample) {
        batch.log_probabilities[rows[i]] = policy_.sample(i, batch.randoms[rows[i]], action);
      } else {
        policy_.mode(i, action);
      }
    }
    for (std::size_t row = context_.roles.policy().end(); row < batch.actions.rows; ++row)
      context_.spaces.to_policy(teacher_.of(batch.observations.row(row)), batch.actions.row(row));
  }

  void persist(const Archive& archive) override { network_.persist(archive); }

 private:
  /// Evaluation keeps one batch shape, since a BLAS may round differently for another.
  std::span<const std::size_t> choose_rows(const ActionBatch& batch) {
    rows_.clear();
    for (std::size_t row = 0; row < context_.roles.policy().end(); ++row) {
      if (!context_.is_training || batch.active[row] != 0) rows_.push_back(row);
    }
    return rows_;
  }

  const ActorContext context_;
  ActorNetwork network_;
  Policy policy_;
  Range log_std_, teacher_;
  std::vector<std::size_t> rows_;
};

}  // namespace

void OnPolicyOptions::declare_keys(Fields& fields) {
  AlgorithmOptions::declare_keys(fields);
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
  fields.add("rl_weight", rl_weight, "Weight of the policy, value and entropy terms together")
      .at_least(0);
  fields
      .add("teacher_weight", teacher_weight,
           "Weight of imitating the teacher in episodes that the teacher plays")
      .at_least(0);
  fields
      .add("student_weight", student_weight,
           "Weight of imitating the teacher in the policy's own episodes")
      .at_least(0);
}

void OnPolicyOptions::validate(const std::string& path) const {
  if (env_roles(1).count() > 0) return;
  throw KeyError(join_key(path, "rl_weight"), "every loss has weight 0, so nothing can be learned",
                 "raise rl_weight, teacher_weight or student_weight");
}

EnvRoles OnPolicyOptions::env_roles(std::size_t count) const {
  return {rl_weight.is_zero() && student_weight.is_zero() ? 0 : count,
          teacher_weight.is_zero() ? 0 : count};
}

NetworkRequest OnPolicyOptions::network_request(const Spaces& spaces, bool separate_groups) const {
  if (!spaces.has_teacher && !(teacher_weight.is_zero() && student_weight.is_zero())) {
    const char* key =
        teacher_weight.is_zero() ? "algorithm.student_weight" : "algorithm.teacher_weight";
    throw KeyError(key, fmt::format("'{}' needs a teacher, and this environment has none", key),
                   "in Python, give info[\"teacher_action\"]; in a plug-in, set has_teacher");
  }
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
