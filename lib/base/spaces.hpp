// What an environment shows and what it accepts. Each is a row of floats made of parts.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/value.hpp"

namespace rltrain {

struct ObservationPart {
  std::string name;
  std::vector<std::size_t> shape;

  bool operator==(const ObservationPart&) const = default;
};

/// One choice among `choices`, or, where that is 0, a vector of reals between bounds.
struct ActionPart {
  std::size_t choices = 0;
  std::int64_t start = 0;  // What the environment calls the first choice.
  std::vector<float> low{};
  std::vector<float> high{};

  bool is_discrete() const { return choices > 0; }
  /// Its columns in an action.
  std::size_t width() const { return is_discrete() ? 1 : low.size(); }
  bool operator==(const ActionPart&) const = default;
};

struct Spaces {
  std::vector<ObservationPart> observation;
  std::vector<ActionPart> action;

  std::size_t observation_width() const;
  std::size_t action_width() const;

  /// Turns a policy's action into the environment's: a choice is offset by `start`, and reals are
  /// clipped to their bounds.
  void to_environment(std::span<const float> chosen, std::span<float> actual) const;

  bool operator==(const Spaces&) const = default;
};

Value to_value(const Spaces& spaces);
Spaces spaces_from_value(const Value& value);

/// "observation [4], action 1 of 2"
std::string describe(const Spaces& spaces);

}  // namespace rltrain
