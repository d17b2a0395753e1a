#include "env/navigation/vocabulary.hpp"

#include <algorithm>
#include <cctype>
#include <map>

namespace rltrain::navigation {
namespace {

/// Replaces the punctuation and special spaces of Latin-1 and of U+2000 to U+207F with a plain
/// space.
std::string blank_punctuation(std::string text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = std::string_view(text).substr(at);
    if (rest.starts_with("\xc2"))
      text.replace(at, 2, " ");
    else if (rest.starts_with("\xe2\x80") || rest.starts_with("\xe2\x81"))
      text.replace(at, 3, " ");
  }
  return text;
}

}  // namespace

Names tokenize(std::string_view text) {
  Names tokens;
  bool is_in_word = false;
  for (const char letter : blank_punctuation(lowercase(text))) {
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

Vocabulary::Vocabulary(std::span<const Route> routes, std::size_t min_count) {
  std::map<std::string, std::size_t> counts;
  for (const Route& route : routes) {
    for (const std::string& instruction : route.instructions) {
      for (const std::string& token : tokenize(instruction)) ++counts[token];
    }
  }
  for (const auto& [word, count] : counts) {
    if (count >= min_count) words_.push_back(word);
  }
}

Sentence Vocabulary::encode(std::string_view text) const {
  Sentence tokens;
  for (const std::string& token : tokenize(text)) {
    const auto known = std::lower_bound(words_.begin() + unknown + 1, words_.end(), token);
    const bool is_known = known != words_.end() && *known == token;
    tokens.push_back(is_known ? static_cast<std::size_t>(known - words_.begin()) : unknown);
  }
  return tokens;
}

std::string Vocabulary::decode(const Sentence& tokens) const {
  std::string text;
  for (const std::size_t token : tokens) {
    const std::string& word = words_[token];
    if (!text.empty() && word != "," && word != ".") text += ' ';
    text += word;
  }
  return text;
}

}  // namespace rltrain::navigation
