#include "env/navigation/speaker/path_features.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "simd/kernels.hpp"

namespace rltrain::navigation {
namespace {

/// Fills each row of `sectors`, which hold zeros, for an agent that faces `heading`.
void write_sectors(const Panorama& panorama, std::span<const float> views, double heading,
                   Matrix sectors) {
  const double angle = 2 * std::numbers::pi / static_cast<double>(sectors.rows);
  const auto sector_of = [&](std::size_t view) {
    const double turn = turn_between(heading, Panorama::heading_of(view)) + 2 * std::numbers::pi;
    return static_cast<std::size_t>(std::lround(turn / angle)) % sectors.rows;
  };
  for (std::size_t sector = 0; sector < sectors.rows; ++sector) {
    const std::span<float> mean = sectors.row(sector).first(panorama.channels);
    float count = 0;
    for (std::size_t view = 0; view < panorama.views(); ++view) {
      if (sector_of(view) != sector) continue;
      simd::kernels().add_scaled(1, panorama.features_of(view, views).data(), mean);
      ++count;
    }
    simd::kernels().scale(1 / count, mean.data(), mean);
    write_angles(static_cast<double>(sector) * angle, 0, mean.data() + mean.size());
  }
}

}  // namespace

void write_path_features(const Route& route, const Panorama& panorama, std::size_t sectors,
                         std::span<float> features) {
  std::ranges::fill(features, 0.0F);
  const Building& building = *route.building;
  const std::size_t width = panorama.channels + angle_features;
  const Matrix vectors{features.data(), features.size() / width, width};
  double heading = route.heading;
  for (std::size_t i = 0; i < std::min(route.path.size(), vectors.rows / (1 + sectors)); ++i) {
    const std::span<const float> views = building.features[route.path[i]];
    const Matrix viewpoint = vectors.slice(i * (1 + sectors), 1 + sectors);
    if (sectors > 0) write_sectors(panorama, views, heading, viewpoint.slice(1, sectors));
    if (i + 1 == route.path.size()) return;
    const DirectedEdge move = building.edge_between(route.path[i], route.path[i + 1]);
    write_view(panorama.features_of(panorama.view_along(move), views), move.heading - heading,
               move.elevation, viewpoint.data);
    heading = move.heading;
  }
}

}  // namespace rltrain::navigation
