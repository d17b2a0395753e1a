#pragma once

#include <map>

#include "base/random.hpp"
#include "env/navigation/corpus.hpp"

namespace rltrain::navigation {

/// Draws routes that no split has, for a speaker to describe. Each is a shortest path that is
/// modelled on a random route of `examples`: it lies in the same building, and has as many moves.
/// It is at least as long, in metres, as the shortest example.
class RouteSampler {
 public:
  /// No new route joins the start and the goal of an example, or of a route in `reserved`.
  RouteSampler(std::span<const Route> examples, std::span<const Route> reserved);

  bool is_empty() const { return models_.empty(); }
  /// The route has a random heading, and neither an id nor instructions.
  Route draw(Seed seed) const;

 private:
  using Ends = std::pair<std::uint16_t, std::uint16_t>;  // A start and a goal.
  /// A building and a number of moves.
  using Kind = std::pair<std::shared_ptr<const Building>, std::size_t>;

  std::map<Kind, std::vector<Ends>> ends_;
  std::vector<Kind> models_;  // The kind of each example, if there are new routes of that kind.
};

}  // namespace rltrain::navigation
