#include "env/navigation/floor_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace rltrain::navigation {
namespace {

constexpr std::size_t min_plan_viewpoints = 50, max_plan_viewpoints = 180;
constexpr double mean_degree = 4.1;
constexpr double min_spacing = 1.6, longest_first_edge = 2.6, longest_edge = 3.2;
constexpr double min_angle = 31 * std::numbers::pi / 180;

/// Positive if `c` lies to the left of the line from `a` to `b`.
double side(const Viewpoint& a, const Viewpoint& b, const Viewpoint& c) {
  return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

/// Grows a tree, which keeps the floor connected, and then closes loops in it.
class FloorPlanBuilder {
 public:
  explicit FloorPlanBuilder(Random& random) : random_(random) {}

  void grow(std::size_t count) {
    const double half_width = random_.uniform(6, 14);
    while (points.size() < count) {
      const std::size_t parent = random_.below(points.size());
      const double heading = random_.uniform(0, 2 * std::numbers::pi);
      const double length = random_.uniform(min_spacing, longest_first_edge);
      const Viewpoint point{"", points[parent].x + length * std::sin(heading),
                            points[parent].y + length * std::cos(heading)};
      const auto crowds = [&](const Viewpoint& other) {
        return separation(point, other) < min_spacing;
      };
      if (std::abs(point.y) > half_width || std::ranges::any_of(points, crowds)) continue;
      points.push_back(point);
      if (!join(parent, points.size() - 1)) points.pop_back();
    }
  }

  void close_loops() {
    std::vector<Edge> near;
    for (std::size_t b = 0; b < points.size(); ++b) {
      for (std::size_t a = 0; a < b; ++a) {
        if (separation(points[a], points[b]) <= longest_edge) near.emplace_back(a, b);
      }
    }
    std::vector<std::size_t> order(near.size());
    std::iota(order.begin(), order.end(), 0);
    random_.shuffle(order);
    const double wanted = mean_degree * static_cast<double>(points.size()) / 2;
    for (const std::size_t index : order) {
      if (static_cast<double>(edges.size()) < wanted) join(near[index].first, near[index].second);
    }
  }

  std::vector<Viewpoint> points{Viewpoint{}};
  std::vector<Edge> edges;

 private:
  bool join(std::size_t a, std::size_t b) {
    if (std::ranges::any_of(edges, [&](const Edge& other) { return clash({a, b}, other); }))
      return false;
    edges.emplace_back(a, b);
    return true;
  }

  bool clash(Edge one, Edge other) const {
    if (one.second == other.first || one.second == other.second) std::swap(one.first, one.second);
    if (one.first == other.second) std::swap(other.first, other.second);
    const Viewpoint &a = points[one.first], &b = points[one.second];
    const Viewpoint &c = points[other.first], &d = points[other.second];
    if (one.first == other.first)
      return std::abs(turn_between(heading_between(a, b), heading_between(c, d))) < min_angle;
    return side(a, b, c) * side(a, b, d) < 0 && side(c, d, a) * side(c, d, b) < 0;
  }

  Random& random_;
};

}  // namespace

Building draw_floor_plan(std::string name, Random& random) {
  FloorPlanBuilder builder(random);
  builder.grow(min_plan_viewpoints + random.below(max_plan_viewpoints - min_plan_viewpoints + 1));
  builder.close_loops();
  for (std::size_t i = 0; i < builder.points.size(); ++i)
    builder.points[i].id = fmt::format("v{}", i);
  return {std::move(name), std::move(builder.points), builder.edges};
}

}  // namespace rltrain::navigation
