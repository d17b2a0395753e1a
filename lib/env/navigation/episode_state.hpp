// The state of one navigation episode, with its rewards and metrics.
#pragma once

#include "base/value.hpp"
#include "env/navigation/transcript.hpp"

namespace rltrain::navigation {

class EpisodeState {
 public:
  /// An episode succeeds if it ends nearer to the goal than this, along the graph.
  static constexpr double success_radius = 3;

  /// `spec` must outlive the episode.
  void start(const EpisodeSpec& spec);
  /// Starts an episode that is not in the data.
  void start(Transcript transcript);
  /// Moves along `out_edges()[choice]`. Returns 1 if that led nearer to the goal, and -1 if
  /// farther.
  double move(std::size_t choice);
  /// The reward for stopping here: 2 or -2. Without a goal, every reward is 0.
  double stopping_reward() const;
  /// The index of the out-edge that starts a shortest path to the goal. None at the goal, or if
  /// there is no goal.
  std::optional<std::size_t> teacher_action() const;

  const EpisodeSpec& spec() const { return *spec_; }
  /// Null unless the episode started from a transcript.
  const Transcript* assigned() const { return assigned_ ? &assigned_->transcript : nullptr; }
  const Building& building() const { return *route().building; }
  std::size_t position() const { return visits_.back().to; }
  double heading() const { return visits_.back().heading; }
  std::span<const DirectedEdge> out_edges() const { return building().out_edges(position()); }
  /// The start, and then each edge taken.
  std::span<const DirectedEdge> visits() const { return visits_; }

  /// SR, SPL, NE, OSR and path length (Anderson et al., 2018). Empty without a goal.
  Value metrics() const;
  /// An entry of Room-to-Room's submission format.
  Value trajectory() const;
  /// The building's map and the agent's path, for the report to draw.
  Value drawing() const;
  /// The instruction, and the path that was walked.
  Transcript transcript() const;

 private:
  struct Assigned {
    Transcript transcript;
    EpisodeSpec spec{&transcript.route, "", "", transcript.tokens};
  };

  std::vector<std::size_t> walked() const;
  const Route& route() const { return *spec_->route; }
  double distance_from(std::size_t position) const {
    return building().distance(route().path.back(), position);
  }

  const EpisodeSpec* spec_ = nullptr;
  std::unique_ptr<const Assigned> assigned_;  // Owns `spec_`, if the data does not.
  std::vector<DirectedEdge> visits_;
};

/// What the report needs to draw a building's map, with the route and the path that was walked.
Value draw_episode(const std::string& id, std::string_view instruction, const Route& route,
                   const std::vector<std::size_t>& walked, Value metrics);

}  // namespace rltrain::navigation
