// Room-to-Room's three file formats. Each reader throws Failure with the record that is wrong.
#pragma once

#include <functional>
#include <istream>
#include <map>

#include "env/navigation/corpus.hpp"

namespace rltrain::navigation {

/// Reads <scan>_connectivity.json, keeping only the included viewpoints. Features stay empty.
Building read_connectivity(std::string scan, std::string_view bytes);

using BuildingFinder = std::function<std::shared_ptr<const Building>(const std::string& scan)>;

/// Reads R2R_<split>.json.
std::vector<Route> read_routes(std::string_view bytes, const BuildingFinder& building_of);

struct FeatureTable {
  Panorama panorama{.rows = 3};
  /// By scan and viewpoint.
  std::map<std::pair<std::string, std::string>, Floats> features{};
};

/// Reads a UTF-8 TSV line by line, since it may be gigabytes long.
FeatureTable read_features(std::istream& lines);

}  // namespace rltrain::navigation
