#include "train/collect/round_limit.hpp"

#include <utility>

#include "base/error.hpp"
#include "base/text/quantities.hpp"

namespace rltrain {

RoundLimit::RoundLimit(const Config& config, std::size_t num_envs)
    : algorithm_(*config.algorithm),
      episodes_(num_envs),
      max_episode_steps_(std::max(
          {config.eval.max_steps, EvalOptions().max_steps, config.env->time_limit.value_or(0)})),
      expected_turns_(algorithm_.rollout.value_or(0)) {}

void RoundLimit::start_round() {
  std::ranges::fill(episodes_, 0);
  waiting_envs_ = 0;
  ends_at_half_ = false;
}

// Less than half a round is too little to learn from. But long episodes of one length could then
// always end too early in a round, so a round of half the length shifts the later rounds.
bool RoundLimit::yields(std::size_t turns, std::span<const Runner::Episode> ended) {
  if (!algorithm_.rollout) return false;
  const double half = static_cast<double>(*algorithm_.rollout) / 2;
  ends_at_half_ |= !ended.empty() && ended.front().length > half;
  return static_cast<double>(turns) >= half && (ends_at_half_ || !ended.empty());
}

bool RoundLimit::completes_round(std::size_t env_index) {
  if (++episodes_[env_index] != algorithm_.rollout_episodes) return false;
  ++waiting_envs_;
  return true;
}

bool RoundLimit::is_over(std::size_t turns, Sync* peers) {
  if (turns >= algorithm_.rollout.value_or(SIZE_MAX) || waiting_envs_ == episodes_.size()) {
    if (!std::exchange(was_preempted_, false)) expected_turns_ = turns;
    return true;
  }
  if (algorithm_.rollout_episodes && turns / *algorithm_.rollout_episodes >= max_episode_steps_) {
    throw Failure(fmt::format(
        "after {} steps, a round still waits for algorithm.rollout_episodes to end; start again "
        "with env.time_limit, or with algorithm.rollout instead",
        format_count(static_cast<std::int64_t>(turns))));
  }
  if (expected_turns_ == 0 || peers == nullptr ||
      !peers->preempts(static_cast<double>(turns) / static_cast<double>(expected_turns_)))
    return false;
  ++preemptions_;
  was_preempted_ = true;
  return true;
}

void RoundLimit::persist(const Archive& archive) {
  archive.scalar("preemptions", preemptions_);
  archive.scalar("usual_duration", expected_turns_);
  archive.scalar("was_cut", was_preempted_);
}

}  // namespace rltrain
