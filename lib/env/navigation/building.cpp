#include "env/navigation/building.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace rltrain::navigation {
namespace {

constexpr double full_turn = 2 * std::numbers::pi;
constexpr double view_angle = full_turn / Panorama::headings;

}  // namespace

float* write_angles(double turn, double elevation, float* cell) {
  for (const auto angle : {static_cast<float>(turn), static_cast<float>(elevation)}) {
    *cell++ = std::sin(angle);
    *cell++ = std::cos(angle);
  }
  return cell;
}

float* write_view(std::span<const float> features, double turn, double elevation, float* cell) {
  return write_angles(turn, elevation, std::ranges::copy(features, cell).out);
}

double Panorama::heading_of(std::size_t view) {
  return static_cast<double>(view % headings) * view_angle;
}

double Panorama::elevation_of(std::size_t view) const {
  const std::size_t row = view / headings;
  return (static_cast<double>(row) - static_cast<double>(rows - 1) / 2) * view_angle;
}

std::size_t Panorama::view_along(const DirectedEdge& edge) const {
  const double row = std::clamp((edge.elevation - elevation_of(0)) / view_angle, 0.0,
                                static_cast<double>(rows - 1));
  return static_cast<std::size_t>(std::lround(row)) * headings +
         static_cast<std::size_t>(std::lround(edge.heading / view_angle)) % headings;
}

double separation(const Viewpoint& a, const Viewpoint& b) {
  const double x = b.x - a.x, y = b.y - a.y, z = b.z - a.z;
  return std::sqrt(x * x + y * y + z * z);
}

double heading_between(const Viewpoint& from, const Viewpoint& to) {
  const double heading = std::atan2(to.x - from.x, to.y - from.y);
  return heading < 0 ? heading + full_turn : heading;
}

double turn_between(double from, double to) { return std::remainder(to - from, full_turn); }

Building::Building(std::string building_name, std::vector<Viewpoint> all_viewpoints,
                   std::span<const Edge> edges)
    : name(std::move(building_name)),
      viewpoints(std::move(all_viewpoints)),
      features(viewpoints.size()),
      out_edges_(viewpoints.size()),
      distances_(viewpoints.size() * viewpoints.size(), INFINITY) {
  const std::size_t count = viewpoints.size();
  for (std::size_t i = 0; i < count; ++i) distances_[i * count + i] = 0;
  for (const auto& [a, b] : edges) {
    for (const auto& [from, to] : {Edge(a, b), Edge(b, a)})
      distances_[from * count + to] = out_edges_[from].emplace_back(edge_between(from, to)).length;
  }
  // Floyd-Warshall.
  for (std::size_t via = 0; via < count; ++via) {
    for (std::size_t from = 0; from < count; ++from) {
      const double first = distance(from, via);
      for (std::size_t to = 0; std::isfinite(first) && to < count; ++to)
        distances_[from * count + to] = std::min(distance(from, to), first + distance(via, to));
    }
  }
}

DirectedEdge Building::edge_between(std::size_t from, std::size_t to) const {
  const Viewpoint &a = viewpoints[from], &b = viewpoints[to];
  // Lengths are positive multiples of 2^-20 m. Their sums are then exact in any order, so a
  // shortest path's length equals the stored distance.
  const double length = std::max(std::round(separation(a, b) * 0x1p20), 1.0) * 0x1p-20;
  return {to, length, heading_between(a, b),
          std::atan2(b.z - a.z, std::hypot(b.x - a.x, b.y - a.y))};
}

std::size_t Building::next_edge(std::size_t from, std::size_t goal) const {
  const auto best = std::ranges::min_element(out_edges_[from], {}, [&](const DirectedEdge& edge) {
    return edge.length + distance(goal, edge.to);
  });
  return static_cast<std::size_t>(best - out_edges_[from].begin());
}

std::vector<std::size_t> Building::shortest_path(std::size_t from, std::size_t goal) const {
  std::vector<std::size_t> path{from};
  while (path.back() != goal)
    path.push_back(out_edges_[path.back()][next_edge(path.back(), goal)].to);
  return path;
}

}  // namespace rltrain::navigation
