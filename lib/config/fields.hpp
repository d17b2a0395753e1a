// An option is declared once, beside its field. Reading, validation, the resolved config,
// `rltrain list` and the reference in docs/ all come from that declaration.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>

#include "config/codec.hpp"

namespace rltrain {

struct Field {
  std::string key;
  std::string type;
  std::string help;
  std::function<void(const Setting&)> read;
  /// Returns the option's value, or null if it is not set.
  std::function<Value()> write;
  Bounds bounds{};
  bool is_required = false;
  /// An absent section is read as an empty table, so that its defaults and required keys still
  /// apply.
  bool is_section = false;

  Field& at_least(double limit);
  Field& above(double limit);
  Field& at_most(double limit);
  Field& below(double limit);
  Field& required();
};

class Fields;

/// A table of a config.
class Options {
 public:
  virtual ~Options() = default;
  virtual void declare(Fields& fields) = 0;
  /// Checks the options against each other, once all are read. Throws KeyError below `path`.
  virtual void validate(const std::string& /*path*/) const {}
};

/// The fields of one table, in the order in which they are read.
class Fields {
 public:
  explicit Fields(Options& options) { options.declare(*this); }

  Field& add(Field field) { return fields_.emplace_back(std::move(field)); }

  template <class T>
  Field& add(std::string key, T& field, std::string help) {
    return add({.key = std::move(key),
                .type = type_name(&field),
                .help = std::move(help),
                .read = [&field](const Setting& setting) { decode(setting, field); },
                .write = [&field] { return encode(field); }});
  }

  /// Declares an option that takes one of `names`, ignoring case. `field` is a string, or an
  /// enumeration in the same order as `names`.
  template <class T>
  Field& choice(std::string key, T& field, const Names& names, std::string help) {
    return add({.key = std::move(key),
                .type = "one of " + join(names),
                .help = std::move(help),
                .read =
                    [&field, names](const Setting& setting) {
                      choose(field, names, decode_choice(setting, names));
                    },
                .write = [&field, names] { return name_of(field, names); }});
  }

  Field& section(std::string key, Options& options, std::string help);

  /// Declares a table whose presence turns something on.
  template <class T>
  Field& section(std::string key, std::optional<T>& options, std::string help);

  auto begin() const { return fields_.begin(); }
  auto end() const { return fields_.end(); }
  Names keys() const;

 private:
  static void choose(std::string& field, const Names& names, std::size_t position) {
    field = names[position];
  }
  static Value name_of(const std::string& field, const Names&) { return field; }

  template <class Enum>
  static void choose(Enum& field, const Names&, std::size_t position) {
    field = static_cast<Enum>(position);
  }
  template <class Enum>
  static Value name_of(Enum field, const Names& names) {
    return names[static_cast<std::size_t>(field)];
  }

  template <class T>
  static void choose(std::optional<T>& field, const Names& names, std::size_t position) {
    choose(field.emplace(), names, position);
  }
  template <class T>
  static Value name_of(const std::optional<T>& field, const Names& names) {
    return field ? name_of(*field, names) : Value();
  }

  std::deque<Field> fields_;
};

/// Sets `options` from `table`, which stands at `path` in the config. Throws KeyError.
void read_options(Options& options, const Value& table, const std::string& path);

/// The options as a table, with null for each unset option.
Value write_options(Options& options);

template <class T>
Field& Fields::section(std::string key, std::optional<T>& options, std::string help) {
  return add({.key = std::move(key),
              .type = "table",
              .help = std::move(help),
              .read =
                  [&options](const Setting& setting) {
                    read_options(options.emplace(), setting.value, setting.key);
                  },
              .write = [&options] { return options ? write_options(*options) : Value(); }});
}

/// `tree` without its nulls.
Value drop_unset(Value tree);

}  // namespace rltrain
