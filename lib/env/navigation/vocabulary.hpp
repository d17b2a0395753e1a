#pragma once

#include <map>

#include "env/navigation/corpus.hpp"

namespace rltrain::navigation {

/// Runs of letters and digits, in lower case, and each comma and full stop.
Names tokenize(std::string_view text);

/// 0 is padding, 1 any unknown word, and the rest are the known ones in alphabetical order.
class Vocabulary {
 public:
  /// Knows the words that the routes' instructions use at least `least_count` times.
  Vocabulary(std::span<const Route> routes, std::size_t least_count);

  std::size_t size() const { return first_word + numbers_.size(); }
  /// Its first `length` tokens, without padding.
  std::vector<float> encode(std::string_view text, std::size_t length) const;

 private:
  static constexpr std::size_t unknown = 1, first_word = 2;

  std::map<std::string, std::size_t> numbers_;
};

}  // namespace rltrain::navigation
