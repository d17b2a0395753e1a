#include "metrics/bleu.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace rltrain {
namespace {

using Words = std::span<const std::size_t>;

std::size_t occurrences(Words ngram, Words words) {
  std::size_t count = 0;
  for (std::size_t at = 0; at + ngram.size() <= words.size(); ++at) {
    if (words[at] == ngram[0] && std::ranges::equal(ngram, words.subspan(at, ngram.size())))
      ++count;
  }
  return count;
}

}  // namespace

BleuCounts count_bleu(const Sentence& hypothesis, std::span<const Sentence> references) {
  BleuCounts counts;
  const Words words = hypothesis;
  for (std::size_t n = 1; n <= BleuCounts::orders; ++n) {
    for (std::size_t at = 0; at + n <= words.size(); ++at) {
      // The k-th occurrence of an n-gram matches if some reference has it k times.
      const Words ngram = words.subspan(at, n);
      const std::size_t k = occurrences(ngram, words.first(at + n));
      const auto has_enough = [&](const Sentence& other) { return occurrences(ngram, other) >= k; };
      counts.ngrams[n - 1] += 1;
      counts.matches[n - 1] += std::ranges::any_of(references, has_enough) ? 1 : 0;
    }
  }
  const auto nearness = [&](const Sentence& reference) {
    const auto length = static_cast<double>(reference.size());
    return std::pair(std::abs(length - counts.ngrams[0]), length);
  };
  counts.reference_length = nearness(*std::ranges::min_element(references, {}, nearness)).second;
  return counts;
}

double bleu(const BleuCounts& counts) {
  double log_precision = 0;
  for (std::size_t i = 0; i < BleuCounts::orders; ++i) {
    if (counts.matches[i] == 0) return 0;
    log_precision += std::log(counts.matches[i] / counts.ngrams[i]) / BleuCounts::orders;
  }
  const double log_brevity = std::min(1 - counts.reference_length / counts.ngrams[0], 0.0);
  return std::exp(log_precision + log_brevity);
}

double smoothed_bleu(BleuCounts counts) {
  for (std::size_t i = 1; i < BleuCounts::orders; ++i) {
    counts.ngrams[i] += 1;
    counts.matches[i] += 1;
  }
  return bleu(counts);
}

}  // namespace rltrain
