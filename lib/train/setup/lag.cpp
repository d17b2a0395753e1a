#include "train/setup/lag.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/key_error.hpp"

namespace rltrain {
namespace {

/// Each queued round holds a copy of the policy, and a longer queue would save no more waiting.
constexpr std::size_t longest_queue = 32;

std::size_t most_updates(const Plan& plan, const PolicyPlan& policy) {
  const Config& config = plan.config;
  const AlgorithmOptions& algorithm = *config.algorithm;
  RoundSize size{.actors = config.sync->workers,
                 .longest = algorithm.sequence_length(policy.architecture.graph())};
  if (algorithm.rollout) {
    // An agent may also complete a step that it began in an earlier round.
    const std::size_t steps = *algorithm.rollout + (plan.is_multi_agent() ? 1 : 0);
    size.sequences =
        policy.roles.times(size.actors).count() * ((steps + size.longest - 1) / size.longest);
  }
  return algorithm.most_updates(size).value();
}

std::size_t most_updates(const Plan& plan) {
  std::size_t most = 1;
  for (const PolicyPlan& policy : plan.policies) most = std::max(most, most_updates(plan, policy));
  return most;
}

}  // namespace

std::size_t rounds_ahead(const Plan& plan) {
  const std::optional<std::int64_t> max_lag = plan.config.sync->max_lag;
  if (!max_lag) return 1;
  if (*max_lag == 0) return 0;
  return std::min(static_cast<std::size_t>(*max_lag) / most_updates(plan), longest_queue);
}

bool needs_vtrace(const Plan& plan) {
  const AlgorithmOptions& algorithm = *plan.config.algorithm;
  if (!plan.config.sync->has_actors() || algorithm.capabilities().off_policy ||
      !algorithm.capabilities().action_probabilities ||
      plan.config.resolved.find_path("algorithm.vtrace") != nullptr)
    return false;
  return rounds_ahead(plan) > (algorithm.is_biased_by_lag() ? 0 : 1);
}

std::string vtrace_warning(const Plan& plan) {
  return fmt::format(
      "{} learns from rollouts of an older policy here; set algorithm.vtrace = true to correct for "
      "that",
      plan.config.algorithm->kind);
}

Names lag_warnings(const Plan& plan) {
  const Config& config = plan.config;
  const Value* vtrace = config.resolved.find_path("algorithm.vtrace");
  if (!config.sync->has_actors()) {
    if (vtrace == nullptr || *vtrace == Value(false)) return {};
    return {
        "algorithm.vtrace has no effect: only sync.kind = \"actor_learner\" makes rollouts lag"};
  }
  if (rounds_ahead(plan) == 0) {
    if (config.sync->max_lag == 0) return {};
    return {fmt::format(
        "actors and learner will take turns: a round has up to {} updates, and sync.max_lag is {}",
        most_updates(plan), *config.sync->max_lag)};
  }
  if (needs_vtrace(plan)) return {vtrace_warning(plan)};
  // Q(λ) assumes on-policy actions, and has no importance weights to correct for lag.
  const Value* lambda = config.resolved.find_path("algorithm.lambda");
  if (config.algorithm->capabilities().action_probabilities || lambda == nullptr ||
      lambda->number() == 0 || rounds_ahead(plan) == 1)
    return {};
  return {
      fmt::format("{} learns from rollouts of an older policy here; lower sync.max_lag, or set "
                  "algorithm.lambda = 0, whose targets do not depend on it",
                  config.algorithm->kind)};
}

}  // namespace rltrain
