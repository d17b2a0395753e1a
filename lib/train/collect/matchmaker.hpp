#pragma once

#include "train/collect/collector_hook.hpp"
#include "train/collect/opponent_pool.hpp"
#include "train/collect/player.hpp"

namespace rltrain {

/// Self-play in one worker. For each game it decides whether a member of the pool takes a seat, and
/// which. It acts for those members, and reports the results to the pool.
class Matchmaker final : public CollectorHook {
 public:
  Matchmaker(const Plan& plan, OpponentPool& pool, Runner& runner, ThreadPool& threads);

  /// Seeds the copy's draws, and draws for the game that it has just started.
  void on_reset(std::size_t env_index, Seed seed) override;
  void after_choices(Progress progress) override;
  /// Reports the result, and draws for the next game.
  void on_episode_end(const Runner::Episode& episode) override;
  void persist(const Archive& archive) override;

 private:
  static constexpr std::int64_t no_member = -1;

  /// If the member leaves the pool in mid-game, its replacement finishes the game.
  struct Game {
    std::int64_t member = no_member;
    std::uint64_t agent = 0;
    Random random;
  };

  void draw(std::size_t env_index);
  /// Only the learner's seats are recorded.
  void mark_seats(std::size_t env_index);

  OpponentPool& pool_;
  Runner& runner_;
  double latest_;
  Range policy_envs_;           // In the other copies, the teacher takes both seats.
  std::deque<Player> players_;  // By place in the pool.
  std::vector<Game> games_;     // By copy.
};

}  // namespace rltrain
