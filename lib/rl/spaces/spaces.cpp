#include "rl/spaces/spaces.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/checksum.hpp"
#include "base/error.hpp"
#include "base/text/strings.hpp"

namespace rltrain {
namespace {

using Type = ObservationPart::Type;

/// A float represents every integer up to this exactly.
constexpr double largest_choice = 1 << 24;
constexpr double largest_part = 1e9;

void validate_bounds(std::span<const float> low, std::span<const float> high,
                     const std::string& name) {
  if (!std::ranges::equal(low, high, std::less_equal()))
    throw Failure(fmt::format("the lower bounds of {} do not lie below its upper bounds", name));
}

void validate_choices(double first, double last, const std::string& name) {
  if (first != std::trunc(first) || last != std::trunc(last) || first <= -largest_choice ||
      last >= largest_choice || last - first >= largest_choice) {
    throw Failure(fmt::format("{} has choices from {} to {}; they must be whole numbers within {}",
                              name, first, last, largest_choice));
  }
}

void validate_part(const ObservationPart& part) {
  double size = 1;
  for (const std::size_t extent : part.shape) size *= static_cast<double>(extent);
  if (size < 1 || size > largest_part)
    throw Failure(fmt::format("{} cannot have the shape {}", part.name, part.shape));
  validate_bounds(part.low, part.high, part.name);
  if (part.type != Type::choice) return;
  if (part.low.empty()) throw Failure(part.name + " has choices without bounds");
  for (std::size_t i = 0; i < part.low.size(); ++i)
    validate_choices(part.low[i], part.high[i], part.name);
}

/// Formats a list of numbers, or just one of them if all are equal.
template <class Number>
std::string one_or_all(const std::vector<Number>& numbers) {
  return std::ranges::count(numbers, numbers.front()) == std::ssize(numbers)
             ? fmt::format("{}", numbers.front())
             : fmt::format("{}", numbers);
}

std::string describe(const ObservationPart& part) {
  const std::string shaped =
      part.shape.empty() ? part.name : fmt::format("{} {}", part.name, part.shape);
  if (part.type == Type::choice)
    return fmt::format("{} one of {} to {}{}", shaped, one_or_all(part.low), one_or_all(part.high),
                       part.vocabulary.empty()
                           ? ""
                           : fmt::format(" in vocabulary {:08x}", crc32c(join(part.vocabulary))));
  return part.type == Type::byte ? shaped + " bytes" : shaped;
}

std::string describe(const ActionPart& part) {
  const std::string name = part.name.empty() ? "action" : part.name;
  if (part.is_discrete()) return fmt::format("{} 1 of {}", name, part.choices);
  return fmt::format("{} [{}] from {} to {}", name, part.width(), one_or_all(part.low),
                     one_or_all(part.high));
}

}  // namespace

bool ActionPart::operator==(const ActionPart& other) const {
  return choices == other.choices && start == other.start && low == other.low &&
         high == other.high && is_whole == other.is_whole &&
         (name.empty() || other.name.empty() || name == other.name);
}

Spaces Spaces::only(std::initializer_list<Role> roles) const {
  const auto keeps = [&](Role role) { return std::ranges::count(roles, role) > 0; };
  Spaces kept = *this;
  std::erase_if(kept.observation, [&](const ObservationPart& part) { return !keeps(part.role); });
  kept.has_action_mask &= keeps(Role::action_mask);
  kept.has_teacher &= keeps(Role::teacher);
  if (!keeps(Role::info)) kept.info_width = 0;
  return kept;
}

RowLayout Spaces::row_layout() const {
  RowLayout layout{std::vector<Range>(observation.size())};
  for (const Type type : {Type::real, Type::choice, Type::byte}) {
    const std::size_t per_cell = type == Type::byte ? sizeof(float) : 1;
    for (std::size_t i = 0; i < observation.size(); ++i) {
      if (observation[i].type != type) continue;
      layout.parts[i] = {layout.width, (observation[i].size() + per_cell - 1) / per_cell};
      layout.width += layout.parts[i].size;
    }
    if (type == Type::real) layout.reals = layout.width;
  }
  layout.parts_width = layout.width;
  std::size_t choices = 0;
  for (const ActionPart& part : action) choices += part.choices;
  const std::array widths{has_action_mask ? choices : 0, has_teacher ? action_width() : 0,
                          info_width};
  for (std::size_t i = 0; i < widths.size(); ++i) {
    layout.annotations[i] = {layout.width, widths[i]};
    layout.width += widths[i];
  }
  return layout;
}

std::size_t Spaces::action_width() const {
  std::size_t width = 0;
  for (const ActionPart& part : action) width += part.width();
  return width;
}

bool Spaces::is_compatible_with(const Spaces& other) const {
  const auto same_observation = [](const ObservationPart& a, const ObservationPart& b) {
    return a.type == Type::choice ? a == b
                                  : a.name == b.name && a.shape == b.shape && a.type == b.type;
  };
  const auto same_action = [](const ActionPart& a, const ActionPart& b) {
    return a.choices == b.choices && a.width() == b.width();
  };
  return std::ranges::equal(observation, other.observation, same_observation) &&
         std::ranges::equal(action, other.action, same_action) &&
         has_action_mask == other.has_action_mask;
}

void Spaces::validate() const {
  if (std::ranges::all_of(observation, &ObservationPart::is_privileged))
    throw Failure("the observation is empty");
  if (action.empty()) throw Failure("the action is empty");
  std::set<std::string_view> names;
  for (const ObservationPart& part : observation) {
    if (!names.insert(part.name).second) throw Failure("two parts are named " + part.name);
    validate_part(part);
  }
  for (const ActionPart& part : action) {
    if (part.width() == 0) throw Failure("a part of the action is empty");
    validate_bounds(part.low, part.high, "the action");
    const auto start = static_cast<double>(part.start);
    validate_choices(start, start + static_cast<double>(part.choices), "the action");
  }
  if (has_action_mask && std::ranges::none_of(action, &ActionPart::is_discrete))
    throw Failure("there is an action mask, but no discrete action");
}

void write_stand_in(const Spaces& spaces, std::span<float> row) {
  const RowLayout layout = spaces.row_layout();
  std::ranges::fill(row.first(layout.parts_width), 0.0F);
  for (std::size_t i = 0; i < layout.parts.size(); ++i) {
    const ObservationPart& part = spaces.observation[i];
    for (std::size_t element = 0; part.type == Type::choice && element < part.size(); ++element)
      row[layout.parts[i].offset + element] = part.low_at(element);
  }
}

std::string describe(const Spaces& spaces) {
  Names parts;
  for (const ObservationPart& part : spaces.observation) parts.push_back(describe(part));
  for (const ActionPart& part : spaces.action) parts.push_back(describe(part));
  if (spaces.has_action_mask) parts.emplace_back("action mask");
  if (spaces.has_teacher) parts.emplace_back("teacher");
  return join(parts);
}

std::string describe(const PolicySpaces& policy) {
  return (policy.agents.empty() ? "" : abridge(policy.agents) + ": ") + describe(policy.spaces);
}

std::optional<std::string> describe_relabelling(const Spaces& before, const Spaces& after) {
  const Names &was = before.observation.front().labels, &is = after.observation.front().labels;
  const auto [old_label, new_label] = std::ranges::mismatch(was, is);
  if (was.size() != is.size() || old_label == was.end()) return std::nullopt;
  return fmt::format("observation[{}] was {}, and is now {}", old_label - was.begin(), *old_label,
                     *new_label);
}

std::optional<std::string> describe_difference(const Spaces& before, const Spaces& after) {
  if (!before.is_compatible_with(after))
    return fmt::format("they were {}, and are now {}", describe(before), describe(after));
  const auto in_full = [](const ActionPart& part) {
    return describe(part) + (part.is_discrete() ? fmt::format(" from {}", part.start)
                             : part.is_whole    ? " in whole numbers"
                                                : "");
  };
  const auto [was, is] = std::ranges::mismatch(before.action, after.action);
  if (was == before.action.end()) return std::nullopt;
  return fmt::format("{} is now {}", in_full(*was), in_full(*is));
}

}  // namespace rltrain
