#pragma once

#include "env/navigation/corpus.hpp"

namespace rltrain::navigation {

/// Splits into lower-case runs of letters and digits. Each comma and full stop is a token too.
Names tokenize(std::string_view text);

/// 0 is padding, 1 any unknown word, and the rest are the known ones in alphabetical order.
class Vocabulary {
 public:
  /// Knows the words that the routes' instructions use at least `min_count` times.
  Vocabulary(std::span<const Route> routes, std::size_t min_count);

  const Names& words() const { return words_; }
  /// The ids of the first `length` tokens of `text`, without padding.
  std::vector<float> encode(std::string_view text, std::size_t length) const;

 private:
  static constexpr std::ptrdiff_t unknown = 1, first_word = 2;

  Names words_{"<padding>", "<unknown>"};
};

}  // namespace rltrain::navigation
