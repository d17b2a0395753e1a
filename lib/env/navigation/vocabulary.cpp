#include "env/navigation/vocabulary.hpp"

#include <cctype>

namespace rltrain::navigation {

Names tokenize(std::string_view text) {
  Names tokens;
  bool is_in_word = false;
  for (const char letter : lowercase(text)) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_letter = byte >= 0x80 || std::isalnum(byte) != 0;
    if (is_letter && is_in_word) {
      tokens.back() += letter;
    } else if (is_letter || letter == ',' || letter == '.') {
      tokens.emplace_back(1, letter);
    }
    is_in_word = is_letter;
  }
  return tokens;
}

Vocabulary::Vocabulary(std::span<const Route> routes, std::size_t least_count) {
  std::map<std::string, std::size_t> counts;
  for (const Route& route : routes) {
    for (const std::string& instruction : route.instructions) {
      for (const std::string& token : tokenize(instruction)) ++counts[token];
    }
  }
  for (const auto& [word, count] : counts) {
    if (count >= least_count) numbers_.emplace(word, size());
  }
}

std::vector<float> Vocabulary::encode(std::string_view text, std::size_t length) const {
  std::vector<float> numbers;
  for (const std::string& token : tokenize(text)) {
    if (numbers.size() == length) break;
    const auto known = numbers_.find(token);
    numbers.push_back(static_cast<float>(known != numbers_.end() ? known->second : unknown));
  }
  return numbers;
}

}  // namespace rltrain::navigation
