#include "env/navigation/transcript.hpp"

#include <algorithm>

#include "base/bytes.hpp"

namespace rltrain::navigation {

std::string encode_transcript(const Transcript& transcript) {
  const Route& route = transcript.route;
  std::string bytes;
  pack_sized(bytes, route.building->name);
  pack_sized(bytes, route.path);
  pack(bytes, route.heading);
  pack_sized(bytes, transcript.tokens);
  return bytes;
}

Transcript decode_transcript(std::string_view& bytes, const SplitData& data) {
  const auto building = data.buildings.find(unpack_sized<std::string>(bytes));
  require_saved_episode(building != data.buildings.end());
  Transcript transcript;
  Route& route = transcript.route;
  route.building = building->second;
  route.path = unpack_sized<std::vector<std::size_t>>(bytes);
  route.heading = unpack<double>(bytes);
  transcript.tokens = unpack_sized<Sentence>(bytes);

  const auto is_token = [&](std::size_t token) {
    return token >= Vocabulary::unknown && token < data.vocabulary.words().size();
  };
  require_saved_episode(!route.path.empty() &&
                        std::ranges::max(route.path) < route.building->viewpoints.size() &&
                        std::isfinite(route.building->distance(route.path[0], route.path.back())) &&
                        std::ranges::all_of(transcript.tokens, is_token));
  return transcript;
}

}  // namespace rltrain::navigation
