#pragma once

#include "env/navigation/corpus.hpp"
#include "metrics/bleu.hpp"

namespace rltrain::navigation {

/// Splits into lower-case runs of letters and digits. Each comma and full stop is a token too.
Names tokenize(std::string_view text);

/// Token 0 is padding, 1 is any unknown word, and the known words follow in alphabetical order.
class Vocabulary {
 public:
  static constexpr std::size_t unknown = 1;

  /// Knows the words that the routes' instructions use at least `min_count` times.
  Vocabulary(std::span<const Route> routes, std::size_t min_count);

  const Names& words() const { return words_; }
  /// The ids of the tokens of `text`, without padding.
  Sentence encode(std::string_view text) const;
  /// The words as a text, which `encode` turns back into `tokens` if all are known.
  std::string decode(const Sentence& tokens) const;

 private:
  Names words_{"<padding>", "<unknown>"};
};

}  // namespace rltrain::navigation
