// BLEU-4 (Papineni et al., 2002): the geometric mean of the precisions of 1- to 4-grams, times a
// penalty for being shorter than the references. Scores go from 0 to 1.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

namespace rltrain {

using Sentence = std::vector<std::size_t>;

/// What BLEU needs to know of a hypothesis. A corpus's counts are the sum, or the mean, of its
/// sentences' counts.
struct BleuCounts {
  static constexpr std::size_t orders = 4;

  /// For n = 1 to 4: the hypothesis's n-grams, and those of them that match. An n-gram matches at
  /// most as often as it occurs in any one reference.
  std::array<double, orders> ngrams{}, matches{};
  /// The length of the reference that is nearest in length; of two, the shorter.
  double reference_length = 0;
};

/// There must be at least one reference.
BleuCounts count_bleu(const Sentence& hypothesis, std::span<const Sentence> references);

/// Without smoothing, so it is 0 if some order has no match.
double bleu(const BleuCounts& counts);

/// For one sentence: adds 1 to both counts of every order but the first (Lin and Och, 2004).
double smoothed_bleu(BleuCounts counts);

}  // namespace rltrain
