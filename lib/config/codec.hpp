// How each type of option is read from a config value and written back. Nothing is ever converted
// silently into something the user did not write.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/os/file.hpp"
#include "base/text/strings.hpp"
#include "base/value.hpp"
#include "config/schedule.hpp"

namespace rltrain {

struct Bounds {
  struct Limit {
    double value;
    bool inclusive;
  };
  std::optional<Limit> low{};
  std::optional<Limit> high{};

  bool contains(double number) const;
  /// "above 0 and at most 1"; empty without limits.
  std::string describe() const;
};

/// A value as written in a config, with its dotted key and the bounds that it must satisfy.
struct Setting {
  const Value& value;
  std::string key;
  Bounds bounds{};

  /// Throws KeyError: "'key' must be `wanted`, not value".
  [[noreturn]] void refuse(std::string_view wanted, std::string hint = "") const;
};

/// The index in `names` of the setting's string, ignoring case. Throws KeyError if it is absent.
std::size_t decode_choice(const Setting& setting, const Names& names);

void decode(const Setting& setting, bool& field);
void decode(const Setting& setting, std::int64_t& field);
void decode(const Setting& setting, std::size_t& field);
void decode(const Setting& setting, double& field);
void decode(const Setting& setting, std::string& field);
void decode(const Setting& setting, Path& field);
void decode(const Setting& setting, Schedule& field);
void decode(const Setting& setting, Value& table);

Value encode(const Path& field);
Value encode(const Schedule& field);
template <class T>
Value encode(const T& field) {
  return field;
}

inline std::string type_name(const bool*) { return "boolean"; }
inline std::string type_name(const std::int64_t*) { return "integer"; }
inline std::string type_name(const std::size_t*) { return "integer"; }
inline std::string type_name(const double*) { return "number"; }
inline std::string type_name(const std::string*) { return "string"; }
inline std::string type_name(const Path*) { return "path"; }
inline std::string type_name(const Schedule*) { return "number or schedule"; }
inline std::string type_name(const Value*) { return "table"; }

template <class T>
std::string type_name(const std::vector<T>*) {
  return "list of " + type_name(static_cast<const T*>(nullptr)) + "s";
}

template <class T>
void decode(const Setting& setting, std::vector<T>& field) {
  if (!setting.value.is_array()) setting.refuse("a " + type_name(&field), "write it in [brackets]");
  field.clear();
  for (const Value& item : setting.value.items()) {
    decode({item, setting.key, setting.bounds}, field.emplace_back());
  }
}

template <class T>
Value encode(const std::vector<T>& field) {
  Value::Array items;
  for (const T& item : field) items.push_back(encode(item));
  return items;
}

template <class T>
std::string type_name(const std::optional<T>*) {
  return type_name(static_cast<const T*>(nullptr));
}

template <class T>
void decode(const Setting& setting, std::optional<T>& field) {
  decode(setting, field.emplace());
}

template <class T>
Value encode(const std::optional<T>& field) {
  return field ? encode(*field) : Value();
}

}  // namespace rltrain
