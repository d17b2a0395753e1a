#include "metrics/elo.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace rltrain {

double performance_rating(std::span<const Match> matches) {
  const auto surplus_at = [&](double rating) {
    double surplus = 0;
    for (const auto& [opponent, games, points] : matches)
      surplus += points - games / (1 + std::pow(10, (opponent - rating) / 400));
    return surplus;
  };
  // Bisection: the surplus falls as the rating rises. No real number of games implies a lead as
  // large as `reach`.
  constexpr double reach = 8000;
  const auto [weakest, strongest] = std::ranges::minmax(matches, {}, &Match::opponent_rating);
  double low = weakest.opponent_rating - reach, high = strongest.opponent_rating + reach;
  for (int halving = 0; halving < 60; ++halving) {
    const double middle = std::midpoint(low, high);
    (surplus_at(middle) > 0 ? low : high) = middle;
  }
  return std::midpoint(low, high);
}

}  // namespace rltrain
