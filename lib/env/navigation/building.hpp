// A building is a graph of viewpoints. Lengths are in metres; headings are in radians, clockwise
// from +y.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/matrix.hpp"

namespace rltrain::navigation {

struct Viewpoint {
  std::string id;
  double x = 0, y = 0, z = 0;
};

using Edge = std::pair<std::size_t, std::size_t>;

/// An edge as seen from the viewpoint that it leaves.
struct DirectedEdge {
  std::size_t to;
  double length, heading, elevation;
};

/// The sine and cosine of a relative heading, then of an elevation.
inline constexpr std::size_t angle_features = 4;

/// Each writes from `cell` on, and returns the end of what it wrote. A view is its visual features,
/// followed by its angles.
float* write_angles(double turn, double elevation, float* cell);
float* write_view(std::span<const float> features, double turn, double elevation, float* cell);

/// The layout of the views around a viewpoint: rows of 12 headings, 30° apart, lowest row first.
struct Panorama {
  static constexpr std::size_t headings = 12;

  std::size_t rows = 1;
  std::size_t channels = 0;  // Visual features in each view.

  std::size_t views() const { return rows * headings; }
  static double heading_of(std::size_t view);
  double elevation_of(std::size_t view) const;
  std::size_t view_along(const DirectedEdge& edge) const;
  /// One view's part of a viewpoint's features.
  std::span<const float> features_of(std::size_t view, std::span<const float> all) const {
    return all.subspan(view * channels, channels);
  }
};

double separation(const Viewpoint& a, const Viewpoint& b);
double heading_between(const Viewpoint& from, const Viewpoint& to);
/// The turn from one heading to another: from -π to π, and positive to the right.
double turn_between(double from, double to);

class Building {
 public:
  /// A limit, because all-pairs distances take cubic time in the number of viewpoints.
  static constexpr std::size_t max_viewpoints = 2000;

  Building(std::string name, std::vector<Viewpoint> viewpoints, std::span<const Edge> edges);

  std::span<const DirectedEdge> out_edges(std::size_t from) const { return out_edges_[from]; }
  /// The straight move between two viewpoints, whether or not an edge joins them.
  DirectedEdge edge_between(std::size_t from, std::size_t to) const;
  /// The shortest-path distance; infinite if `b` is unreachable.
  double distance(std::size_t a, std::size_t b) const {
    return distances_[a * viewpoints.size() + b];
  }
  /// The index in `out_edges(from)` of the first edge of a shortest path to `goal`, which must be
  /// reachable and differ from `from`.
  std::size_t next_edge(std::size_t from, std::size_t goal) const;
  std::vector<std::size_t> shortest_path(std::size_t from, std::size_t goal) const;

  std::string name;
  std::vector<Viewpoint> viewpoints;
  /// For each viewpoint, [views, channels].
  std::vector<Floats> features;

 private:
  std::vector<std::vector<DirectedEdge>> out_edges_;
  std::vector<double> distances_;
};

}  // namespace rltrain::navigation
