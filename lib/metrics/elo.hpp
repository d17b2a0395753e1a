// Elo ratings (Elo, 1978): a player who is d points ahead has an expected score of 1 / (1 + 10^(-d
// / 400)).
#pragma once

#include <span>

namespace rltrain {

/// One player's games against one opponent. A win earns 1 point, and a draw half of one.
struct Match {
  double opponent_rating;
  double games;
  double points;
};

/// The rating at which the player's expected points equal its actual points. Requires 0 < total
/// points < total games.
double performance_rating(std::span<const Match> matches);

}  // namespace rltrain
