#include "env/navigation/route_sampler.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

namespace rltrain::navigation {

RouteSampler::RouteSampler(std::span<const Route> examples, std::span<const Route> reserved) {
  static_assert(Building::max_viewpoints <= UINT16_MAX);
  std::map<std::shared_ptr<const Building>, std::set<Ends>> taken;
  double shortest = INFINITY;
  for (const Route& route : examples) {
    const auto [start, goal] = std::pair(route.path.front(), route.path.back());
    taken[route.building].emplace(start, goal);
    shortest = std::min(shortest, route.building->distance(start, goal));
    ends_.try_emplace(models_.emplace_back(route.building, route.path.size() - 1));
  }
  for (const Route& route : reserved) {
    if (const auto same = taken.find(route.building); same != taken.end())
      same->second.emplace(route.path.front(), route.path.back());
  }

  for (const auto& [building, pairs] : taken) {
    for (std::size_t start = 0; start < building->viewpoints.size(); ++start) {
      for (std::size_t goal = 0; goal < building->viewpoints.size(); ++goal) {
        const double distance = building->distance(start, goal);
        if (start == goal || distance < shortest || std::isinf(distance)) continue;
        const auto kind = ends_.find({building, building->shortest_path(start, goal).size() - 1});
        if (kind != ends_.end() && !pairs.contains(Ends(start, goal)))
          kind->second.emplace_back(start, goal);
      }
    }
  }
  std::erase_if(models_, [this](const Kind& kind) { return ends_.at(kind).empty(); });
}

Route RouteSampler::draw(Seed seed) const {
  Random random(seed);
  const Kind& kind = models_[random.below(models_.size())];
  const std::vector<Ends>& all = ends_.at(kind);
  const auto [start, goal] = all[random.below(all.size())];
  return {.building = kind.first,
          .path = kind.first->shortest_path(start, goal),
          .heading = random.uniform(0, 2 * std::numbers::pi)};
}

}  // namespace rltrain::navigation
