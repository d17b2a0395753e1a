#pragma once

#include "train/setup/weights.hpp"

namespace rltrain {

/// Who takes the other seat in the evaluation of a two-player game.
struct Opponent {
  struct Trained {
    Plan plan;
    Weights weights;
  };

  /// For results: "random", "minimax-N", or a checkpoint's `path` and `step`.
  Value identity;
  /// If neither of these is set, the opponent acts at random.
  std::optional<std::size_t> minimax_depth{};
  std::optional<Trained> trained{};

  /// Which of the trained policies plays `agent`. Throws KeyError if none can.
  std::size_t policy_for(const Agent& agent) const;
};

/// "random", or "runs/a/best.safetensors".
std::string describe_opponent(const Value& identity);

}  // namespace rltrain
