// The routes, episodes and vocabulary of one split.
#pragma once

#include <map>

#include "env/navigation/options.hpp"
#include "env/navigation/vocabulary.hpp"

namespace rltrain::navigation {

/// One instruction of one route: what starts an episode of the follower.
struct EpisodeSpec {
  const Route* route;
  std::string id;
  std::string_view instruction;
  std::span<const std::size_t> tokens;
};

/// The name under which checkpoints list the unseen buildings that their weights have trained in.
inline constexpr const char* explored_key = "explored";

struct SplitData {
  Panorama panorama;
  Vocabulary vocabulary;
  std::vector<Route> routes{};
  /// The tokens of each instruction of each route.
  std::vector<std::vector<Sentence>> references{};
  /// The routes' buildings, by name.
  std::map<std::string, std::shared_ptr<const Building>> buildings{};
  /// Names the first route that has no instruction. Empty if there is none.
  std::string without_instructions{};
  std::vector<EpisodeSpec> episodes{};
  /// Describes `episodes`.
  EpisodeDataset dataset{};
};

/// Loads the split that `options` names. The result is cached, and shared by all the process's
/// environments. Throws KeyError.
const SplitData& load_split(const DataOptions& options, bool shuffles_instructions = false);

/// Throws Failure unless `holds`: a condition that a saved episode must meet to fit the data.
void require_saved_episode(bool holds);

}  // namespace rltrain::navigation
