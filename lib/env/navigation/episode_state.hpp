// The state of one navigation episode, with its rewards and metrics.
#pragma once

#include "base/value.hpp"
#include "env/navigation/split_data.hpp"

namespace rltrain::navigation {

class EpisodeState {
 public:
  /// An episode succeeds if it ends nearer to the goal than this, along the graph.
  static constexpr double success_radius = 3;

  void start(const EpisodeSpec& spec);
  /// Moves along `out_edges()[choice]`. Returns 1 if that led nearer to the goal, and -1 if
  /// farther.
  double move(std::size_t choice);
  /// The reward for stopping here: 2 or -2. Without a goal, every reward is 0.
  double stopping_reward() const;
  /// The index of the out-edge that starts a shortest path to the goal. None at the goal, or if
  /// there is no goal.
  std::optional<std::size_t> teacher_action() const;

  const EpisodeSpec& spec() const { return *spec_; }
  const Building& building() const { return *route().building; }
  std::size_t position() const { return visits_.back().to; }
  double heading() const { return visits_.back().heading; }
  std::span<const DirectedEdge> out_edges() const { return building().out_edges(position()); }
  /// The start, and then each edge taken.
  std::span<const DirectedEdge> visits() const { return visits_; }

  /// The metrics of Anderson et al. (2018). Empty without a goal.
  Value metrics() const;
  /// An entry of Room-to-Room's submission format.
  Value trajectory() const;
  /// The building's map and the agent's path, for the report to draw.
  Value drawing() const;

 private:
  const Route& route() const { return *spec_->route; }
  double distance_from(std::size_t position) const {
    return building().distance(route().path.back(), position);
  }

  const EpisodeSpec* spec_ = nullptr;
  std::vector<DirectedEdge> visits_;
};

}  // namespace rltrain::navigation
