// Elo ratings (Elo, 1978): a player who is d points ahead expects 1 / (1 + 10^(-d / 400)) of a win.
#pragma once

#include <span>

namespace rltrain {

/// One player's games against one opponent. A win earns 1 point, and a draw half of one.
struct Match {
  double opponent_rating;
  double games;
  double points;
};

/// The rating at which the player would expect the points that it earned. It must have earned some,
/// and not all.
double performance_rating(std::span<const Match> matches);

}  // namespace rltrain
