// The routes, episodes and vocabulary of one split.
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

struct SplitData {
  Panorama panorama;
  Names words;
  std::vector<Route> routes;
  std::vector<EpisodeSpec> episodes;
  EpisodeDataset dataset;
};

/// Loads the split that `options` names. The result is cached, and shared by all the process's
/// environments. Throws KeyError.
const SplitData& load_split(NavigationOptions options);

}  // namespace rltrain::navigation
