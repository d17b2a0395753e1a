#include "env/navigation/episode_state.hpp"

#include <algorithm>

#include "base/text/quantities.hpp"

namespace rltrain::navigation {

void EpisodeState::start(const EpisodeSpec& spec) {
  spec_ = &spec;
  visits_.assign(1, {route().path.front(), 0, route().heading, 0});
}

double EpisodeState::move(std::size_t choice) {
  const double before = distance_from(position());
  visits_.push_back(out_edges()[choice]);
  const double after = distance_from(position());
  if (!route().has_goal() || after == before) return 0;
  return after < before ? 1 : -1;
}

double EpisodeState::stopping_reward() const {
  if (!route().has_goal()) return 0;
  return distance_from(position()) < success_radius ? 2 : -2;
}

std::optional<std::size_t> EpisodeState::teacher_action() const {
  if (!route().has_goal() || position() == route().path.back()) return std::nullopt;
  return building().next_edge(position(), route().path.back());
}

Value EpisodeState::metrics() const {
  if (!route().has_goal()) return Value::table();
  const double shortest = distance_from(route().path.front());
  double walked = 0, closest = shortest;
  for (const DirectedEdge& visit : visits_) {
    walked += visit.length;
    closest = std::min(closest, distance_from(visit.to));
  }
  const double error = distance_from(position());
  const double success = error < success_radius ? 1 : 0;
  return Value::table({{"sr", success},
                       {"spl", walked > shortest ? success * shortest / walked : success},
                       {"ne", error},
                       {"osr", closest < success_radius ? 1.0 : 0.0},
                       {"path_length", walked}});
}

Value EpisodeState::trajectory() const {
  Value::Array poses;
  for (const DirectedEdge& visit : visits_)
    poses.emplace_back(Value::Array{building().viewpoints[visit.to].id, visit.heading, 0.0});
  return Value::table({{"instr_id", spec_->id}, {"trajectory", poses}});
}

Value EpisodeState::drawing() const {
  Value::Array points, edges, walked;
  for (const Viewpoint& viewpoint : building().viewpoints) {
    for (const DirectedEdge& edge : building().out_edges(points.size())) {
      if (edge.to < points.size()) edges.emplace_back(Value::Array{edge.to, points.size()});
    }
    points.emplace_back(Value::Array{rounded(viewpoint.x), rounded(viewpoint.y)});
  }
  for (const DirectedEdge& visit : visits_) walked.emplace_back(visit.to);
  return Value::table({{"id", spec_->id},
                       {"instruction", spec_->instruction},
                       {"points", points},
                       {"edges", edges},
                       {"wanted", encode(route().path)},
                       {"walked", walked},
                       {"metrics", metrics()}});
}

}  // namespace rltrain::navigation
