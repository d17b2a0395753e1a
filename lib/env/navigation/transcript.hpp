// A route and the words that go with it, as the follower's and the speaker's tasks exchange them.
// This is their EpisodeArtifact::encoding.
#pragma once

#include "env/navigation/split_data.hpp"

namespace rltrain::navigation {

struct Transcript {
  /// It has neither an id nor instructions.
  Route route;
  /// In the follower's numbering: see Vocabulary.
  Sentence tokens{};
};

std::string encode_transcript(const Transcript& transcript);

/// Reads a transcript from the front of `bytes`, and moves past it. Throws Failure if it does not
/// fit `data`.
Transcript decode_transcript(std::string_view& bytes, const SplitData& data);

}  // namespace rltrain::navigation
