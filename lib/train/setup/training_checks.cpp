#include "train/setup/training_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/os/machine.hpp"
#include "config/key_error.hpp"
#include "train/setup/lag.hpp"
#include "train/setup/refusals.hpp"

namespace rltrain {
namespace {

/// The samples in an update, or for a recurrent network the sequences. An episode of unknown length
/// counts as one sequence.
double items_in_batch(const Plan& plan, const PolicyPlan& policy) {
  const AlgorithmOptions& algorithm = *plan.config.algorithm;
  const Graph& graph = policy.architecture.graph();
  const auto envs =
      static_cast<double>(policy.roles.times(plan.config.sync->actors_per_learner()).count());
  const double samples = envs * static_cast<double>(algorithm.expected_rollout_length());
  const double items = std::ceil(algorithm.largest_batch(samples) /
                                 static_cast<double>(algorithm.sequence_length(graph)));
  if (graph.state_width == 0 || !algorithm.rollout_episodes) return items;
  return std::min(items, envs * static_cast<double>(*algorithm.rollout_episodes));
}

void warn_of_idle_threads(Plan& plan) {
  const auto threads = static_cast<double>(plan.config.run.thread_count());
  const PolicyPlan& busiest = *std::ranges::max_element(
      plan.policies, {}, [&](const PolicyPlan& policy) { return items_in_batch(plan, policy); });
  const double items = items_in_batch(plan, busiest);
  const double chunks = std::ceil(items / static_cast<double>(busiest.architecture.chunk()));
  if (chunks >= threads) return;
  const double even_chunk = std::ceil(items / threads);
  plan.config.notices.push_back(fmt::format(
      "updates use only {} of the {} threads of run.threads, one for each chunk of a batch; {}",
      chunks, threads,
      std::ceil(items / even_chunk) == threads
          ? fmt::format("network.chunk = {} would give them all one", even_chunk)
          : fmt::format("a batch has only {} to share, so lower run.threads", items)));
}

void check_threads(Plan& plan) {
  const std::size_t threads = plan.config.run.thread_count(), workers = plan.config.sync->workers;
  if (threads == 1) return;
  const std::size_t total = plan.config.sync->thread_count(threads);
  if (const std::size_t cores = usable_cores(); total > cores) {
    plan.config.notices.push_back(fmt::format(
        "sync.workers = {} with run.threads = {} makes {} threads, for {} core{}; they will wait "
        "for each other, so lower one of the two",
        workers, threads, total, cores, cores == 1 ? "" : "s"));
  }
  warn_of_idle_threads(plan);
}

}  // namespace

void check_training(Plan& plan) try {
  if (!plan.config.is_offline() && plan.config.run.steps <= plan.config.algorithm->warmup_steps()) {
    plan.config.notices.emplace_back(
        "run.steps ends within algorithm.warmup, so nothing will be learned");
  }
  require_supported({.config = plan.config, .policy = &plan.policies.front(), .trains = true});
  check_threads(plan);
  std::ranges::copy(lag_warnings(plan), std::back_inserter(plan.config.notices));
} catch (const KeyError& error) {
  throw locate(error, plan.config.resolved);
}

}  // namespace rltrain
