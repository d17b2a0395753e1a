// Observation and action spaces. An observation or an action is one row of floats, made of parts.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/matrix.hpp"
#include "base/value.hpp"

namespace rltrain {

struct ObservationPart {
  /// A choice is a categorical value; a byte is a pixel intensity from 0 to 255.
  enum class Type { real, choice, byte };

  /// "observation", or "observation.KEY" within a Dict or Tuple. What only a central critic reads
  /// is "state" or "state.KEY".
  std::string name;
  Shape shape;
  Type type = Type::real;
  /// Inclusive bounds, repeated to cover all elements. Only choices must have them.
  std::vector<float> low{};
  std::vector<float> high{};
  /// For tokens: the word that each choice stands for. A policy needs the vocabulary that it was
  /// trained with.
  std::vector<std::string> vocabulary{};

  /// "observation" or "state".
  std::string_view root() const { return std::string_view(name).substr(0, name.find('.')); }
  bool is_state() const { return root() == "state"; }
  std::size_t size() const { return element_count(shape); }
  float low_at(std::size_t element) const { return low[element % low.size()]; }
  float high_at(std::size_t element) const { return high[element % high.size()]; }
  std::size_t choices_at(std::size_t element) const {
    return static_cast<std::size_t>(high_at(element) - low_at(element)) + 1;
  }
  bool operator==(const ObservationPart&) const = default;
};

/// One choice among `choices`, or, where that is 0, a vector of reals between bounds.
struct ActionPart {
  std::size_t choices = 0;
  std::int64_t start = 0;  // The environment's number for the first choice.
  std::vector<float> low{};
  std::vector<float> high{};
  bool is_whole = false;  // The reals are rounded.
  /// "action.KEY" within a Dict or Tuple. Empty otherwise, and in checkpoints that lack names.
  std::string name{};

  bool is_discrete() const { return choices > 0; }
  /// The number of columns that this part has in an action.
  std::size_t width() const { return is_discrete() ? 1 : low.size(); }
  float middle(std::size_t i) const { return (low[i] + high[i]) / 2; }
  float radius(std::size_t i) const { return (high[i] - low[i]) / 2; }
  /// Some environments spell an open bound as the largest float.
  bool is_bounded(std::size_t i) const { return low[i] > -1e30F && high[i] < 1e30F; }
  /// Names count only if both parts have one.
  bool operator==(const ActionPart& other) const;
};

/// Where things lie in an observation's row: all reals, all choices, all bytes, the mask, the
/// teacher's action, and then numbers from `info`.
/// Bytes are packed four to a cell, so whatever only stores or moves rows need not know of them.
struct RowLayout {
  std::vector<Range> parts;
  std::size_t reals = 0;
  /// For each choice of each discrete action part, 0 if it is forbidden. Empty without masks.
  Range mask{};
  /// The teacher's action for this observation, in the environment's form. No network reads it.
  Range teacher{};
  /// What auxiliary losses predict of the `info` that came with it; NaN for none.
  Range info{};
  std::size_t width = 0;
};

/// An entry of an environment's `info` that is kept with each observation.
struct InfoKey {
  std::string name;  // A dot reaches into a nested dictionary.
  std::size_t width;
};

/// The bytes that are packed in `cells`.
inline const std::uint8_t* bytes_in(std::span<const float> cells) {
  return reinterpret_cast<const std::uint8_t*>(cells.data());
}
inline std::uint8_t* bytes_in(std::span<float> cells) {
  return reinterpret_cast<std::uint8_t*>(cells.data());
}

struct Spaces {
  std::vector<ObservationPart> observation;
  std::vector<ActionPart> action;
  bool has_action_mask = false;
  bool has_teacher = false;
  std::size_t info_width = 0;
  /// JSON that says how a Python environment nests, shapes and types its action: see `action_form`
  /// in the bridge's spaces.py. Empty where the parts alone say it.
  std::string action_form{};

  bool has_state() const { return std::ranges::any_of(observation, &ObservationPart::is_state); }
  /// What an agent has when it acts alone. The state's parts are always the last.
  Spaces without_state() const;
  RowLayout row_layout() const;
  std::size_t observation_width() const { return row_layout().width; }
  std::size_t action_width() const;

  /// Turns a policy's action into the environment's: a choice is offset by `start`, and reals are
  /// clipped to their bounds.
  void to_environment(std::span<const float> chosen, std::span<float> actual) const;
  /// Turns the environment's action into a policy's, by subtracting `start`.
  void to_policy(std::span<const float> actual, std::span<float> chosen) const;

  /// Whether a policy for these spaces can act in `other`. The bounds of reals may differ, and
  /// only one need have a teacher, or numbers from `info`.
  bool is_compatible_with(const Spaces& other) const;
  /// Throws Failure if the spaces are empty, inconsistent or too large to store as rows of floats.
  void validate() const;

  bool operator==(const Spaces&) const = default;
};

/// The spaces of one of a run's policies.
struct PolicySpaces {
  /// Empty unless the config names its policies.
  std::string name;
  Spaces spaces;
  /// Those that it acts for. Empty in an environment of one agent.
  std::vector<std::string> agents{};

  bool operator==(const PolicySpaces&) const = default;
};

/// Of all of a run's policies, in the order of their names.
using RunSpaces = std::vector<PolicySpaces>;

/// "observation [4], action 1 of 2"
std::string describe(const Spaces& spaces);
/// The same, after any agents' names.
std::string describe(const PolicySpaces& policy);

/// The first way in which a policy trained on `before` would misread or misdrive an environment
/// with `after`, with both values. None if there is none: the bounds of observed reals do not
/// matter.
std::optional<std::string> describe_difference(const Spaces& before, const Spaces& after);

}  // namespace rltrain
