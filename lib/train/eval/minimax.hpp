#pragma once

#include "env/runner.hpp"

namespace rltrain {

/// A fixed opponent for a two-player game of single moves. It runs a minimax search `depth` plies
/// deep, counting its own move. It has no evaluation function, and uses only the rewards.
class MinimaxPlayer {
 public:
  /// `scratch` is a batch of one copy of the game, which must be able to save its state.
  MinimaxPlayer(std::unique_ptr<Environment> scratch, std::size_t depth);

  /// Chooses at random among the moves that are best for the seat. A search may take hours, so it
  /// keeps calling `on_progress`, which may throw to end it.
  void choose(Runner& runner, std::size_t seat, FunctionRef<void()> on_progress);

 private:
  /// The negamax value of `move`: the mover's rewards minus the opponent's, within `depth` plies.
  double value_of(const std::string& state, std::size_t mover, std::size_t move, std::size_t depth,
                  FunctionRef<void()> on_progress);

  std::unique_ptr<Environment> scratch_;
  std::size_t depth_;
  StepBuffers turn_;
  Range mask_;
};

}  // namespace rltrain
