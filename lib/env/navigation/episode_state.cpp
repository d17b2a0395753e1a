#include "env/navigation/episode_state.hpp"

#include <algorithm>

#include "base/text/quantities.hpp"

namespace rltrain::navigation {

void EpisodeState::start(const EpisodeSpec& spec) {
  spec_ = &spec;
  assigned_.reset();
  visits_.assign(1, {route().path.front(), 0, route().heading, 0});
}

void EpisodeState::start(Transcript transcript) {
  auto assigned = std::make_unique<const Assigned>(std::move(transcript));
  start(assigned->spec);
  assigned_ = std::move(assigned);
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
  return draw_episode(spec_->id, spec_->instruction, route(), walked(), metrics());
}

Transcript EpisodeState::transcript() const {
  return {{.building = route().building, .path = walked(), .heading = route().heading},
          {spec_->tokens.begin(), spec_->tokens.end()}};
}

std::vector<std::size_t> EpisodeState::walked() const {
  std::vector<std::size_t> path;
  for (const DirectedEdge& visit : visits_) path.push_back(visit.to);
  return path;
}

Value draw_episode(const std::string& id, std::string_view instruction, const Route& route,
                   const std::vector<std::size_t>& walked, Value metrics) {
  const Building& building = *route.building;
  Value::Array points, edges;
  for (const Viewpoint& viewpoint : building.viewpoints) {
    for (const DirectedEdge& edge : building.out_edges(points.size())) {
      if (edge.to < points.size()) edges.emplace_back(Value::Array{edge.to, points.size()});
    }
    points.emplace_back(Value::Array{rounded(viewpoint.x), rounded(viewpoint.y)});
  }
  return Value::table({{"id", id},
                       {"instruction", instruction},
                       {"points", points},
                       {"edges", edges},
                       {"wanted", encode(route.path)},
                       {"walked", encode(walked)},
                       {"metrics", std::move(metrics)}});
}

}  // namespace rltrain::navigation
