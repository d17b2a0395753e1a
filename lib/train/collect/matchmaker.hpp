#pragma once

#include "train/collect/opponent_pool.hpp"
#include "train/collect/player.hpp"

namespace rltrain {

/// Self-play in one worker. For each game it decides whether a member of the pool takes a seat, and
/// which. It acts for those members, and tells the pool how they fared.
class Matchmaker {
 public:
  Matchmaker(const Plan& plan, OpponentPool& pool, AgentRunner& runner, ThreadPool& threads);

  /// Seeds the copy's draws, and draws for the game that it has just started.
  void reset(std::size_t env_index, Seed seed);
  /// Whether a member of the pool has the seat.
  bool is_opponent(std::size_t seat) const {
    const Game& game = games_[runner_.env_of(seat)];
    return game.member != no_member && game.agent == runner_.agent_of(seat);
  }
  void act(Progress progress);
  /// Reports the result, and draws for the next game.
  void end_game(const AgentRunner::Episode& episode);

  void persist(const Archive& archive);

 private:
  static constexpr std::int64_t no_member = -1;

  /// If its member leaves the pool in mid-game, the one that takes its place plays on.
  struct Game {
    std::int64_t member = no_member;
    std::uint64_t agent = 0;
    Random random;
  };

  void draw(Game& game) const;

  OpponentPool& pool_;
  AgentRunner& runner_;
  double latest_;
  std::deque<Player> players_;  // By place in the pool.
  std::vector<Game> games_;     // By copy.
};

}  // namespace rltrain
