// BLEU-4 (Papineni et al., 2002): the geometric mean of the precisions of 1- to 4-grams, times the
// brevity penalty. Scores go from 0 to 1.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

namespace rltrain {

using Sentence = std::vector<std::size_t>;

/// BLEU's sufficient statistics for one hypothesis. A corpus's counts are the sum, or the mean, of
/// its sentences' counts.
struct BleuCounts {
  static constexpr std::size_t orders = 4;

  /// For n = 1 to 4: the hypothesis's n-grams, and its clipped matches. An n-gram matches at most
  /// as often as it occurs in any one reference.
  std::array<double, orders> ngrams{}, matches{};
  /// The reference length closest to the hypothesis's length; on a tie, the shorter.
  double reference_length = 0;
};

/// There must be at least one reference.
BleuCounts count_bleu(const Sentence& hypothesis, std::span<const Sentence> references);

/// Without smoothing, so it is 0 if some order has no match.
double bleu(const BleuCounts& counts);

/// Sentence-level BLEU: adds 1 to `ngrams` and `matches` for n ≥ 2 (Lin and Och, 2004).
double smoothed_bleu(BleuCounts counts);

}  // namespace rltrain
