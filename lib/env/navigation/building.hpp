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

/// An edge, as seen from one end.
struct Passage {
  std::size_t to;
  double length, heading, elevation;
};

/// How views divide what surrounds a viewpoint: rows of 12 headings, 30° apart, lowest row first.
struct Panorama {
  static constexpr std::size_t headings = 12;

  std::size_t rows = 1;
  std::size_t channels = 0;  // Visual features in each view.

  std::size_t views() const { return rows * headings; }
  static double heading_of(std::size_t view);
  double elevation_of(std::size_t view) const;
  std::size_t view_along(const Passage& passage) const;
};

double separation(const Viewpoint& a, const Viewpoint& b);
double heading_between(const Viewpoint& from, const Viewpoint& to);
/// The turn from one heading to another: from -π to π, and positive to the right.
double turn_between(double from, double to);

class Building {
 public:
  /// Finding all distances takes the cube of their number.
  static constexpr std::size_t most_viewpoints = 2000;

  Building(std::string name, std::vector<Viewpoint> viewpoints, std::span<const Edge> edges);

  std::span<const Passage> passages(std::size_t from) const { return passages_[from]; }
  /// Along the graph; infinite if there is no way.
  double distance(std::size_t a, std::size_t b) const {
    return distances_[a * viewpoints.size() + b];
  }
  /// Which of its passages starts a shortest way from `from` to another viewpoint that it can
  /// reach.
  std::size_t first_passage(std::size_t from, std::size_t goal) const;
  std::vector<std::size_t> shortest_path(std::size_t from, std::size_t goal) const;

  std::string name;
  std::vector<Viewpoint> viewpoints;
  /// For each viewpoint, [views, channels].
  std::vector<Floats> features;

 private:
  std::vector<std::vector<Passage>> passages_;
  std::vector<double> distances_;
};

}  // namespace rltrain::navigation
