// The state of one episode of the speaker: a route, and the words said about it so far.
#pragma once

#include "base/value.hpp"
#include "env/navigation/transcript.hpp"

namespace rltrain::navigation {

struct Description {
  /// The index of the route in its split. Unset for a route that came in a transcript.
  std::optional<std::size_t> item;
  /// The route, and what the teacher says about it.
  Transcript reference;
  Sentence said{};

  /// The counts for BLEU against all of the route's instructions. Unset if it has none.
  std::optional<BleuCounts> bleu_counts(const SplitData& data) const;
  /// A record of Room-to-Room's data files, with what was said as its one instruction.
  Value record(const SplitData& data) const;
  /// The building's map, the route and what was said, for the report to draw.
  Value drawing(const SplitData& data) const;
};

/// The counts as an episode's metrics.
Value to_metrics(BleuCounts counts);
/// Replaces the mean counts in `means` with "bleu", the corpus-level score.
Value summarize_bleu(Value means);

}  // namespace rltrain::navigation
