#include "base/text/suggestion.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rltrain {
namespace {

/// The number of insertions, deletions, substitutions and adjacent swaps that turn `a` into `b`.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<std::size_t>> cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

std::string initials(std::string_view name) {
  std::string letters;
  for (const std::string& word : split(name, '_')) letters += word.substr(0, 1);
  return letters;
}

/// Whether `brief` is the initials or a part of `full`: lr for learning_rate, entropy for
/// entropy_coef, CartPole for CartPole-v1.
bool abbreviates(std::string_view brief, std::string_view full) {
  return (brief.size() >= 2 && initials(full) == brief) ||
         (brief.size() >= 3 && full.find(brief) != std::string_view::npos);
}

}  // namespace

std::optional<std::string> closest_name(std::span<const std::string> names, std::string_view word) {
  const std::string typed = lowercase(word);
  std::optional<std::string> closest;
  std::size_t least = std::string::npos;
  for (const std::string& name : names) {
    const std::string known = lowercase(name);
    const std::size_t distance = edit_distance(typed, known);
    const bool near = distance <= std::max(typed.size(), known.size()) / 3 ||
                      abbreviates(known, typed) || abbreviates(typed, known);
    if (near && distance < least) {
      least = distance;
      closest = name;
    }
  }
  return closest;
}

std::string offer_names(std::span<const std::string> names, std::string_view word) {
  const auto closest = closest_name(names, word);
  return (closest ? fmt::format("did you mean '{}'? ", *closest) : "") + "choose from " +
         join(names);
}

}  // namespace rltrain
