#include "base/spaces.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"

namespace rltrain {
namespace {

template <class T>
Value::Array to_array(const std::vector<T>& items) {
  return Value::Array(items.begin(), items.end());
}

/// JSON has no infinity, so an open bound is null.
std::vector<float> read_bounds(const Value& array, float open) {
  std::vector<float> bounds;
  for (const Value& item : array.items()) {
    bounds.push_back(item.is_null() ? open : static_cast<float>(item.number()));
  }
  return bounds;
}

std::size_t read_size(const Value& value) {
  if (value.integer() < 1 || value.integer() > std::numeric_limits<std::int32_t>::max()) {
    throw Failure(fmt::format("a space cannot have size {}", value.integer()));
  }
  return static_cast<std::size_t>(value.integer());
}

Value write_action_part(const ActionPart& part) {
  if (part.is_discrete()) return Value::table({{"choices", part.choices}, {"start", part.start}});
  return Value::table({{"low", to_array(part.low)}, {"high", to_array(part.high)}});
}

ActionPart read_action_part(const Value& part) {
  if (const Value* choices = part.find("choices")) {
    return {.choices = read_size(*choices), .start = part.at("start").integer()};
  }
  constexpr float infinity = std::numeric_limits<float>::infinity();
  ActionPart reals{.low = read_bounds(part.at("low"), -infinity),
                   .high = read_bounds(part.at("high"), infinity)};
  if (reals.low.size() != reals.high.size()) throw Failure("an action's bounds differ in length");
  return reals;
}

}  // namespace

std::size_t Spaces::observation_width() const {
  std::size_t width = 0;
  for (const ObservationPart& part : observation) {
    width += std::reduce(part.shape.begin(), part.shape.end(), std::size_t{1}, std::multiplies());
  }
  return width;
}

std::size_t Spaces::action_width() const {
  std::size_t width = 0;
  for (const ActionPart& part : action) width += part.width();
  return width;
}

void Spaces::to_environment(std::span<const float> chosen, std::span<float> actual) const {
  std::size_t column = 0;
  for (const ActionPart& part : action) {
    for (std::size_t i = 0; i < part.width(); ++i, ++column) {
      actual[column] = part.is_discrete() ? chosen[column] + static_cast<float>(part.start)
                                          : std::clamp(chosen[column], part.low[i], part.high[i]);
    }
  }
}

Value to_value(const Spaces& spaces) {
  Value::Array observation;
  for (const ObservationPart& part : spaces.observation) {
    observation.push_back(Value::table({{"name", part.name}, {"shape", to_array(part.shape)}}));
  }
  Value::Array action;
  for (const ActionPart& part : spaces.action) {
    action.push_back(write_action_part(part));
  }
  return Value::table({{"observation", observation}, {"action", action}});
}

Spaces spaces_from_value(const Value& value) {
  Spaces spaces;
  for (const Value& part : value.at("observation").items()) {
    spaces.observation.push_back({part.at("name").string(), {}});
    for (const Value& size : part.at("shape").items()) {
      spaces.observation.back().shape.push_back(read_size(size));
    }
  }
  for (const Value& part : value.at("action").items()) {
    spaces.action.push_back(read_action_part(part));
  }
  return spaces;
}

std::string describe(const Spaces& spaces) {
  Names parts;
  for (const ObservationPart& part : spaces.observation) {
    parts.push_back(fmt::format("{} {}", part.name, part.shape));
  }
  for (const ActionPart& part : spaces.action) {
    parts.push_back(part.is_discrete() ? fmt::format("action 1 of {}", part.choices)
                                       : fmt::format("action from {} to {}", part.low, part.high));
  }
  return join(parts);
}

}  // namespace rltrain
