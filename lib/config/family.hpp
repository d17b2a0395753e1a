// Tables whose `kind` decides which other keys they take: optimizers, algorithms, layers...
#pragma once

#include <memory>
#include <vector>

#include "config/fields.hpp"

namespace rltrain {

/// The options of one kind, which are also its factory.
class KindOptions : public Options {
 public:
  /// Declares `kind`, and then the kind's own keys.
  void declare(Fields& fields) final;
  virtual void declare_keys(Fields& fields) = 0;

  std::string kind;
};

struct Kind {
  std::string name;
  std::string help;
  std::shared_ptr<KindOptions> (*make)();
};

/// A row for a family's table.
template <class T>
Kind kind_of(std::string name, std::string help) {
  return {std::move(name), std::move(help),
          []() -> std::shared_ptr<KindOptions> { return std::make_shared<T>(); }};
}

/// The one explicit table of a family's kinds. The first is the default.
struct Family {
  std::vector<Kind> kinds;

  Names names() const;
  /// The kind's default options.
  std::shared_ptr<KindOptions> make(std::size_t position) const;
  /// The kinds that take `key`.
  Names kinds_with(std::string_view key) const;
  /// The default options of the kind that `table` names. Throws KeyError.
  std::shared_ptr<KindOptions> choose(const Value& table, const std::string& path) const;
  /// Like `choose`, and then reads the options from `table`.
  std::shared_ptr<KindOptions> read(const Value& table, const std::string& path) const;
};

/// Declares a table whose `kind` picks from `family`. The options of every kind must derive from T.
template <class T>
void add_kind(Fields& fields, std::string key, std::shared_ptr<T>& chosen, const Family& family) {
  if (!chosen) chosen = std::static_pointer_cast<T>(family.make(0));
  fields.add({.key = std::move(key),
              .type = "table",
              .help = "",
              .read =
                  [&](const Setting& setting) {
                    chosen = std::static_pointer_cast<T>(family.read(setting.value, setting.key));
                  },
              .write = [&] { return write_options(*chosen); },
              .is_section = true});
}

}  // namespace rltrain
