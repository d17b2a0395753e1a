// Where buildings and instructions come from.
#pragma once

#include <memory>
#include <optional>

#include "base/text/strings.hpp"
#include "env/navigation/building.hpp"

namespace rltrain::navigation {

struct Route {
  std::string id{};
  std::shared_ptr<const Building> building{};
  /// From the start to the goal; only the start if the goal is withheld.
  std::vector<std::size_t> path{};
  double heading = 0;  // At the start.
  Names instructions{};

  bool has_goal() const { return path.size() > 1; }
};

class Corpus {
 public:
  virtual ~Corpus() = default;

  virtual bool has_split(const std::string& split) const = 0;
  /// The routes of a split. Either all or none have a goal. Throws KeyError.
  virtual std::vector<Route> routes(const std::string& split) = 0;

  Panorama panorama;
};

}  // namespace rltrain::navigation
