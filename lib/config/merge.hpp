// Laying one config over another: tables merge, all else replaces, `unset` removes.
#pragma once

#include <vector>

#include "base/value.hpp"
#include "config/family.hpp"

namespace rltrain {

/// What else a layer displaces in one table of the config.
struct MergeRule {
  /// Dotted; a final "*" stands for any one key.
  std::string path;
  /// Changing the table's `kind` drops the inherited keys that only other kinds take.
  const Family* family = nullptr;
  /// Setting one of these drops the others.
  Names rivals{};
  /// Changing any of `owners` drops the inherited `dependent`, with a notice.
  Names owners{};
  std::string dependent{};
};

class Merger {
 public:
  explicit Merger(std::vector<MergeRule> rules) : rules_(std::move(rules)) {}

  /// Lays `layer` over `base`; both are the table at `path`. Throws UsageError.
  void merge(Value& base, const Value& layer, const std::string& path = "");

  /// What was dropped that the user should hear about.
  const Names& notices() const { return notices_; }
  /// The entries of `unset` that removed nothing, under their whole keys: harmless, or misspelt.
  const Value::Table& idle_unsets() const { return idle_unsets_; }

 private:
  void unset(Value& base, const Value& keys, const std::string& path);
  void drop_dependent(Value& base, const Value& layer, const std::string& path,
                      const MergeRule& rule);

  std::vector<MergeRule> rules_;
  Names notices_;
  Value::Table idle_unsets_;
};

}  // namespace rltrain
