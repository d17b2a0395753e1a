// One split, ready to be played.
#pragma once

#include "env/navigation/options.hpp"

namespace rltrain::navigation {

/// One instruction of one route: what starts an episode.
struct EpisodeSpec {
  const Route* route;
  std::string id;
  std::string_view instruction;
  std::vector<float> tokens;
};

/// The name under which checkpoints list the unseen buildings that their weights have trained in.
inline constexpr const char* explored_key = "explored";

struct Dataset {
  Panorama panorama;
  Names words;
  std::vector<Route> routes;
  std::vector<EpisodeSpec> episodes;
  EpisodeDataset items;
};

/// Made once for each process, and then shared by all its environments. Throws KeyError.
const Dataset& dataset_for(NavigationOptions options);

}  // namespace rltrain::navigation
