#pragma once

#include "env/runner.hpp"
#include "sync/sync.hpp"
#include "train/setup/config.hpp"

namespace rltrain {

/// Decides when a round ends: after `rollout` turns, after `rollout_episodes` episodes of each
/// copy, or earlier if other workers pre-empt it.
class RoundLimit {
 public:
  RoundLimit(const Config& config, std::size_t num_envs);

  void start_round();
  /// Counts an episode that has ended. Returns whether its copy must now wait for the next round.
  bool completes_round(std::size_t env_index);
  /// `peers` is null if no other worker waits for this round.
  bool is_over(std::size_t turns, Sync* peers);

  /// While an evaluation waits for the only copy: whether the round ends after this turn.
  bool yields(std::size_t turns, std::span<const Runner::Episode> ended);

  std::int64_t preemptions() const { return preemptions_; }
  void persist(const Archive& archive);

 private:
  const AlgorithmOptions& algorithm_;
  std::vector<std::size_t> episodes_;  // Finished in this round, by copy.
  std::size_t waiting_envs_ = 0;
  std::size_t max_episode_steps_;
  /// The length that pre-emption measures progress against. With `rollout_episodes` it is the last
  /// complete round's, so the first round is never pre-empted.
  std::size_t expected_turns_;
  /// After a pre-emption the next round starts in mid-episode, so it is not complete either.
  bool was_preempted_ = false;
  bool ends_at_half_ = false;
  std::int64_t preemptions_ = 0;
};

}  // namespace rltrain
