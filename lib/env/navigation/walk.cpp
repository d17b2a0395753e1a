#include "env/navigation/walk.hpp"

#include <algorithm>

#include "base/text/quantities.hpp"

namespace rltrain::navigation {

void Walk::start(const EpisodeSpec& spec) {
  spec_ = &spec;
  visits_.assign(1, {route().path.front(), 0, route().heading, 0});
}

double Walk::move(std::size_t choice) {
  const double before = distance_from(place());
  visits_.push_back(passages()[choice]);
  const double after = distance_from(place());
  if (!route().has_goal() || after == before) return 0;
  return after < before ? 1 : -1;
}

double Walk::stopping_reward() const {
  if (!route().has_goal()) return 0;
  return distance_from(place()) < success_radius ? 2 : -2;
}

std::optional<std::size_t> Walk::advice() const {
  if (!route().has_goal() || place() == route().path.back()) return std::nullopt;
  return building().first_passage(place(), route().path.back());
}

Value Walk::metrics() const {
  if (!route().has_goal()) return Value::table();
  const double shortest = distance_from(route().path.front());
  double walked = 0, closest = shortest;
  for (const Passage& visit : visits_) {
    walked += visit.length;
    closest = std::min(closest, distance_from(visit.to));
  }
  const double error = distance_from(place());
  const double success = error < success_radius ? 1 : 0;
  return Value::table({{"sr", success},
                       {"spl", walked > shortest ? success * shortest / walked : success},
                       {"ne", error},
                       {"osr", closest < success_radius ? 1.0 : 0.0},
                       {"path_length", walked}});
}

Value Walk::trajectory() const {
  Value::Array poses;
  for (const Passage& visit : visits_)
    poses.emplace_back(Value::Array{building().viewpoints[visit.to].id, visit.heading, 0.0});
  return Value::table({{"instr_id", spec_->id}, {"trajectory", poses}});
}

Value Walk::drawing() const {
  Value::Array points, edges, walked;
  for (const Viewpoint& viewpoint : building().viewpoints) {
    for (const Passage& passage : building().passages(points.size())) {
      if (passage.to < points.size()) edges.emplace_back(Value::Array{passage.to, points.size()});
    }
    points.emplace_back(Value::Array{rounded(viewpoint.x), rounded(viewpoint.y)});
  }
  for (const Passage& visit : visits_) walked.emplace_back(visit.to);
  return Value::table({{"id", spec_->id},
                       {"instruction", spec_->instruction},
                       {"points", points},
                       {"edges", edges},
                       {"wanted", encode(route().path)},
                       {"walked", walked},
                       {"metrics", metrics()}});
}

}  // namespace rltrain::navigation
