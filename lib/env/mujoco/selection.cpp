#include "env/mujoco/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/text/strings.hpp"
#include "base/text/suggestion.hpp"
#include "config/key_error.hpp"

namespace rltrain {
namespace {

std::size_t find_array(const Simulation& body, const std::string& name, const std::string& key) {
  if (std::ranges::count(body.arrays, name, &NamedArray::name) > 1) {
    throw KeyError(key, fmt::format("'{}' is both a sensor of the model and an array", name),
                   "rename the sensor");
  }
  Names all, arrays, sensors;
  for (const NamedArray& array : body.arrays) {
    if (array.name == name) return all.size();
    all.push_back(array.name);
    (array.kind == NamedArray::Kind::sensor ? sensors : arrays).push_back(array.name);
  }
  const std::optional<std::string> closest = closest_name(all, name);
  throw KeyError(key, fmt::format("the model has no sensor or array '{}'", name),
                 closest ? fmt::format("did you mean '{}'?", *closest)
                         : fmt::format("its sensors: {}. The arrays: {}",
                                       sensors.empty() ? "none" : join(sensors), join(arrays)));
}

/// An index counted from the start, or `otherwise` if `text` is empty. Unset if it is no number.
std::optional<std::int64_t> read_index(std::string_view text, std::int64_t size,
                                       std::optional<std::int64_t> otherwise) {
  if (text.empty()) return otherwise;
  std::int32_t index = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), index);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return index < 0 ? size + index : index;
}

}  // namespace

Selection select(const Simulation& body, const std::string& text, const std::string& key) {
  const std::size_t bracket = text.ends_with(']') ? text.rfind('[') : std::string::npos;
  const std::string name(trim(text.substr(0, bracket)));
  const std::size_t array = find_array(body, name, key);
  const auto size = std::ssize(body.arrays[array].values);

  std::optional<std::int64_t> first = 0, end = size;
  if (bracket != std::string::npos) {
    const Names ends = split(text.substr(bracket + 1, text.size() - bracket - 2), ':');
    const bool is_slice = ends.size() == 2;
    first = ends.size() == 1 || is_slice
                ? read_index(trim(ends[0]), size, is_slice ? first : std::nullopt)
                : std::nullopt;
    end = is_slice ? read_index(trim(ends[1]), size, size) : first.value_or(0) + 1;
  }
  if (!first || !end) {
    throw KeyError(key, fmt::format("'{}' is no slice", text),
                   fmt::format("write {0}[1], {0}[1:] or {0}[1:3]", name));
  }
  if (*first < 0 || *end > size || *first >= *end) {
    throw KeyError(key, fmt::format("'{}' is out of range: {} has {} numbers", text, name, size));
  }
  return {array, {static_cast<std::size_t>(*first), static_cast<std::size_t>(*end - *first)}};
}

}  // namespace rltrain
