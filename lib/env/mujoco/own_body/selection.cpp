#include "env/mujoco/own_body/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/text/strings.hpp"
#include "base/text/suggestion.hpp"
#include "config/key_error.hpp"

namespace rltrain {
namespace {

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

std::string Selection::label(std::size_t i) const {
  const std::size_t index = first + i;
  const std::string place =
      array.values.size() == 1 ? array.name : fmt::format("{}[{}]", array.name, index);
  const bool has_label = !array.labels.empty() && !array.labels[index].empty();
  return has_label ? fmt::format("{} ({})", place, array.labels[index]) : place;
}

void Catalog::offer(NamedArray array) {
  if (std::ranges::count(arrays_, array.name, &NamedArray::name) == 0)
    arrays_.push_back(std::move(array));
}

void Catalog::explain_absence(const Names& names, const std::string& hint) {
  for (const std::string& name : names) hints_[name] = hint;
}

const NamedArray& Catalog::find(const std::string& name, const std::string& key) const {
  if (std::ranges::count(arrays_, name, &NamedArray::name) > 1) {
    throw KeyError(key, fmt::format("'{}' is both a sensor of the model and an array", name),
                   "rename the sensor");
  }
  const auto found = std::ranges::find(arrays_, name, &NamedArray::name);
  if (found != arrays_.end()) return *found;

  const std::string message = fmt::format("the model has no sensor or array '{}'", name);
  if (hints_.contains(name)) throw KeyError(key, message, hints_.at(name));
  Names all, arrays, sensors;
  for (const NamedArray& array : arrays_) {
    all.push_back(array.name);
    if (array.name.ends_with(".position") == name.ends_with(".position"))
      (array.kind == NamedArray::Kind::sensor ? sensors : arrays).push_back(array.name);
  }
  const std::optional<std::string> closest = closest_name(all, name);
  throw KeyError(key, message,
                 closest ? fmt::format("did you mean '{}'?", *closest)
                         : fmt::format("its sensors: {}. The arrays: {}",
                                       sensors.empty() ? "none" : join(sensors), join(arrays)));
}

Selection Catalog::select(const std::string& text, const std::string& option) {
  const std::string key = option_key(option);
  const std::size_t bracket = text.ends_with(']') ? text.rfind('[') : std::string::npos;
  const std::string name(trim(text.substr(0, bracket)));
  const NamedArray& array = find(name, key);
  const auto size = std::ssize(array.values);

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
  needs_.stage = std::max(needs_.stage, array.stage);
  needs_.sensors |= array.kind == NamedArray::Kind::sensor || name == "sensordata";
  needs_.body_forces |= name == "cfrc_ext";
  const Range range{static_cast<std::size_t>(*first), static_cast<std::size_t>(*end - *first)};
  return {range.of(array.values), array, range.offset};
}

}  // namespace rltrain
