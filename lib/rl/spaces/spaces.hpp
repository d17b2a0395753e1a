// Observation and action spaces. An observation or an action is one row of floats, made of parts.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/matrix.hpp"
#include "base/value.hpp"

namespace rltrain {

/// Who reads a group of columns in an observation's row.
enum class Role {
  acting,      // Every network.
  privileged,  // Only critics, so a deployed policy does not need it.
  // The roles below are annotations: no network reads them, and frames do not stack them.
  action_mask,  // For each choice of each discrete action part, 0 if it is forbidden.
  teacher,      // The teacher's action for this observation, in the environment's form.
  info,         // The `info` values that auxiliary losses predict; NaN if absent.
};

/// The names of the annotations, in the order of Role.
inline constexpr std::array annotation_names{"action_mask", "teacher", "info"};

struct ObservationPart {
  /// A choice is a categorical value; a byte is a pixel intensity from 0 to 255.
  enum class Type { real, choice, byte };

  /// "observation", or "observation.KEY" within a Dict or Tuple. Privileged parts are "state"
  /// or "state.KEY".
  std::string name;
  Shape shape;
  Type type = Type::real;
  /// Inclusive bounds, repeated to cover all elements. Only choices must have them.
  std::vector<float> low{};
  std::vector<float> high{};
  /// For tokens: the word that each choice stands for. A policy needs the vocabulary that it was
  /// trained with.
  std::vector<std::string> vocabulary{};
  Role role = Role::acting;
  /// JSON that says how this array is made from a Python environment's Sequence or Graph: see
  /// the bridge's padding.py. Empty for any other part.
  std::string padding{};
  /// What each element of one frame stands for, if the environment says.
  std::vector<std::string> labels{};

  /// "observation" or "state".
  std::string_view root() const { return std::string_view(name).substr(0, name.find('.')); }
  /// The name as a config gives it: without "observation.".
  std::string key() const {
    return root() == "observation" ? name.substr(name.find('.') + 1) : name;
  }
  bool is_privileged() const { return role == Role::privileged; }
  std::size_t size() const { return element_count(shape); }
  float low_at(std::size_t element) const { return low[element % low.size()]; }
  float high_at(std::size_t element) const { return high[element % high.size()]; }
  std::size_t choices_at(std::size_t element) const {
    return static_cast<std::size_t>(high_at(element) - low_at(element)) + 1;
  }
  bool operator==(const ObservationPart&) const = default;
};

/// An action that picks one of a set's items may have this many other choices, such as to wait.
inline constexpr std::size_t most_other_choices = 4;

/// One choice among `choices`, or, where that is 0, a vector of reals between bounds.
struct ActionPart {
  std::size_t choices = 0;
  std::int64_t start = 0;  // The environment's number for the first choice.
  std::vector<float> low{};
  std::vector<float> high{};
  bool is_whole = false;  // The reals are rounded.
  /// "action.KEY" within a Dict or Tuple. Empty otherwise, and in checkpoints that lack names.
  std::string name{};
  /// What each real stands for, if the environment says. They are left out of comparisons.
  std::vector<std::string> labels{};

  bool is_discrete() const { return choices > 0; }
  /// The number of columns that this part has in an action.
  std::size_t width() const { return is_discrete() ? 1 : low.size(); }
  /// Some environments spell an open bound as the largest float.
  bool is_bounded(std::size_t i) const { return low[i] > -1e30F && high[i] < 1e30F; }
  /// Names count only if both parts have one.
  bool operator==(const ActionPart& other) const;
};

/// The layout of an observation's row: all reals, all choices, all bytes, and then the annotations.
/// Bytes are packed four to a cell, so code that only moves rows can ignore them.
struct RowLayout {
  std::vector<Range> parts;
  std::size_t reals = 0;
  std::size_t parts_width = 0;
  /// In the order of `annotation_names`. An annotation that the spaces lack is empty.
  std::array<Range, annotation_names.size()> annotations{};
  std::size_t width = 0;

  Range operator[](Role annotation) const {
    return annotations[static_cast<std::size_t>(annotation) -
                       static_cast<std::size_t>(Role::action_mask)];
  }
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

  bool has_privileged_parts() const {
    return std::ranges::any_of(observation, &ObservationPart::is_privileged);
  }
  /// These spaces with only the parts and annotations that have one of `roles`.
  Spaces only(std::initializer_list<Role> roles) const;
  /// What a policy needs to choose an action.
  Spaces for_acting() const { return only({Role::acting, Role::action_mask}); }
  RowLayout row_layout() const;
  std::size_t observation_width() const { return row_layout().width; }
  std::size_t action_width() const;

  /// Whether a policy for these spaces can act in `other`. The bounds of reals may differ, and so
  /// may the teacher and `info` columns.
  bool is_compatible_with(const Spaces& other) const;
  /// Throws Failure if the spaces are empty, inconsistent or too large to store as rows of floats.
  void validate() const;

  bool operator==(const Spaces&) const = default;
};

/// Fills the parts of `row` with a valid observation: zeros, and the lowest of each choice.
void write_stand_in(const Spaces& spaces, std::span<float> row);

/// The spaces of one of a run's policies.
struct PolicySpaces {
  /// Empty unless the config names its policies.
  std::string name;
  Spaces spaces;
  /// The names of the agents that it acts for. Empty in a single-agent task.
  std::vector<std::string> agents{};
  /// What was learned by running its torch layers, so that a checkpoint opens without their code.
  Value modules = Value::table();

  bool operator==(const PolicySpaces&) const = default;
};

/// The spaces of all of a run's policies, in the order of their names.
using RunSpaces = std::vector<PolicySpaces>;

/// "observation [4], action 1 of 2"
std::string describe(const Spaces& spaces);
/// The policy's agents, if it names any, and then its spaces.
std::string describe(const PolicySpaces& policy);

/// Describes the first difference, with both values, that would make a policy trained on `before`
/// misread observations or choose wrong actions under `after`. None if there is no such difference.
/// The bounds of observed reals are ignored.
std::optional<std::string> describe_difference(const Spaces& before, const Spaces& after);
/// Describes the first observed number whose label differs, in parts that are otherwise alike. That
/// may be meant, as when a sensor replaces the true value.
std::optional<std::string> describe_relabelling(const Spaces& before, const Spaces& after);

}  // namespace rltrain
