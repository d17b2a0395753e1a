// One episode: where the agent has been, and what that is worth.
#pragma once

#include "base/value.hpp"
#include "env/navigation/dataset.hpp"

namespace rltrain::navigation {

class Walk {
 public:
  /// An episode succeeds if it ends nearer to the goal than this, along the graph.
  static constexpr double success_radius = 3;

  void start(const EpisodeSpec& spec);
  /// Takes one of `passages`. Returns 1 if that led nearer to the goal, and -1 if farther.
  double move(std::size_t choice);
  /// The reward for stopping here: 2 or -2. Without a goal, every reward is 0.
  double stopping_reward() const;
  /// The first of a shortest way's passages; none at the goal, or without one.
  std::optional<std::size_t> advice() const;

  const EpisodeSpec& spec() const { return *spec_; }
  const Building& building() const { return *route().building; }
  std::size_t place() const { return visits_.back().to; }
  double heading() const { return visits_.back().heading; }
  std::span<const Passage> passages() const { return building().passages(place()); }
  /// The start, and then each passage taken.
  std::span<const Passage> visits() const { return visits_; }

  /// Those of Anderson et al. (2018). Empty without a goal.
  Value metrics() const;
  /// An entry of Room-to-Room's submission format.
  Value trajectory() const;
  /// The building's map with the walk on it, as the report draws it.
  Value drawing() const;

 private:
  const Route& route() const { return *spec_->route; }
  double distance_from(std::size_t place) const {
    return building().distance(route().path.back(), place);
  }

  const EpisodeSpec* spec_ = nullptr;
  std::vector<Passage> visits_;
};

}  // namespace rltrain::navigation
