#include "train/collect/collector.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "base/text/quantities.hpp"

namespace rltrain {
namespace {

/// The interval is prime, so that the timed steps do not always fall at one place in a rollout.
constexpr std::size_t steps_between_timings = 13;

}  // namespace

Collector::Collector(const Plan& plan, std::size_t worker, std::size_t num_envs, PhaseClock& clock,
                     Recorder& recorder)
    : seed_(plan.seed() / "train" / worker),
      recorder_(recorder),
      algorithm_(*plan.config.algorithm),
      clock_(clock),
      episode_return_(recorder.declare("episode_return")),
      episode_length_(recorder.declare("episode_length")),
      episodes_(num_envs),
      max_episode_steps_(std::max({plan.config.eval.max_steps, EvalOptions().max_steps,
                                   plan.config.env->time_limit.value_or(0)})),
      expected_duration_(algorithm_.rollout.value_or(0)) {
  const EnvOptions& env = *plan.config.env;
  const Names later = env.metadata().later_metrics;
  for (const std::string& name : env.logged_metrics()) {
    const std::string logged = "episode_" + plan.config.reported_name(name);
    env_metrics_.emplace_back(name, find_name(later, name) ? recorder.declare_optional(logged)
                                                           : recorder.declare(logged));
  }
  if (env.reports_each_step() && !find_name(env.logged_metrics(), success_metric)) {
    env_metrics_.emplace_back(success_metric,
                              recorder.declare_optional(fmt::format("episode_{}", success_metric)));
  }
}

std::size_t Collector::collect(const Round& round) {
  clock_.enter(Phase::predict);
  const double predict_before = clock_.times[Phase::predict];
  start_round(round.progress);
  std::ranges::fill(episodes_, 0);
  waiting_envs_ = 0;
  for (std::size_t duration = 1;; ++duration) {
    step(round);
    if (may_end_round() && is_round_over(duration, round.peers)) break;
  }
  if (round.peers != nullptr) round.peers->end_rollout();
  const std::size_t steps = end_round();

  clock_.enter(Phase::other);
  const double env_fraction = timed_env_ / std::max(timed_env_ + timed_predict_, 1e-12);
  const double env_seconds = env_fraction * (clock_.times[Phase::predict] - predict_before);
  clock_.times[Phase::predict] -= env_seconds;
  clock_.times[Phase::env] += env_seconds;
  return steps;
}

void Collector::step(const Round& round) {
  const bool is_timed = steps_taken_++ % steps_between_timings == 0;
  const auto now = [is_timed] { return is_timed ? Clock::now() : Clock::time_point(); };
  const Clock::time_point start = now();
  choose_actions(round);
  const Clock::time_point acted = now();
  take_actions();
  timed_env_ += seconds_between(acted, now());
  timed_predict_ += seconds_between(start, acted);
}

bool Collector::is_round_over(std::size_t duration, Sync* peers) {
  if (duration >= algorithm_.rollout.value_or(SIZE_MAX) || waiting_envs_ == episodes_.size()) {
    if (!std::exchange(was_preempted_, false)) expected_duration_ = duration;
    return true;
  }
  if (algorithm_.rollout_episodes &&
      duration / *algorithm_.rollout_episodes >= max_episode_steps_) {
    throw Failure(fmt::format(
        "after {} steps, a round still waits for algorithm.rollout_episodes to end; start again "
        "with env.time_limit, or with algorithm.rollout instead",
        format_count(static_cast<std::int64_t>(duration))));
  }
  if (expected_duration_ == 0 || peers == nullptr ||
      !peers->preempts(static_cast<double>(duration) / static_cast<double>(expected_duration_)))
    return false;
  ++preemptions_;
  was_preempted_ = true;
  return true;
}

bool Collector::completes_round(std::size_t env_index) {
  if (++episodes_[env_index] != algorithm_.rollout_episodes) return false;
  ++waiting_envs_;
  return true;
}

void Collector::record_episode(double total_reward, double length, FunctionRef<Value()> metrics) {
  recorder_.record(episode_return_, total_reward);
  recorder_.record(episode_length_, length);
  const Value reported = env_metrics_.empty() ? Value() : metrics();
  for (const auto& [name, metric] : env_metrics_) {
    const Value* value = reported.find(name);
    if (value != nullptr && std::isfinite(value->number()))
      recorder_.record(metric, value->number());
  }
  const double recent = recent_return();
  recent_return_.store(std::isnan(recent) ? total_reward : std::lerp(recent, total_reward, 0.1),
                       std::memory_order_relaxed);
}

void Collector::persist(const Archive& archive) {
  archive.scalar("preemptions", preemptions_);
  archive.scalar("usual_duration", expected_duration_);
  archive.scalar("was_cut", was_preempted_);
}

}  // namespace rltrain
