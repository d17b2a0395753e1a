// Merges one config layer over another: tables merge, other values replace, and `unset` removes.
#pragma once

#include <vector>

#include "base/value.hpp"
#include "config/family.hpp"

namespace rltrain {

/// Says which inherited keys of one table a layer drops, besides those that it overrides.
struct MergeRule {
  /// The table's dotted path; a final "*" stands for any one key.
  std::string path;
  /// Changing the table's `kind` drops the inherited keys that only other kinds take.
  const Family* family = nullptr;
  /// Mutually exclusive keys: setting one drops the others.
  Names exclusive_keys{};
  /// Changing any of `owners` drops the inherited `dependent`, with a notice.
  Names owners{};
  std::string dependent{};
};

class Merger {
 public:
  explicit Merger(std::vector<MergeRule> rules) : rules_(std::move(rules)) {}

  /// Lays `layer` over `base`; both are the table at `path`. Throws UsageError.
  void merge(Value& base, const Value& layer, const std::string& path = "");

  /// Messages for the user about inherited keys that were dropped.
  const Names& notices() const { return notices_; }
  /// The entries of `unset` that removed nothing, under their full keys. They may be misspelt.
  const Value::Table& unmatched_unsets() const { return unmatched_unsets_; }

 private:
  void unset(Value& base, const Value& keys, const std::string& path);
  void drop_dependent(Value& base, const Value& layer, const std::string& path,
                      const MergeRule& rule);

  std::vector<MergeRule> rules_;
  Names notices_;
  Value::Table unmatched_unsets_;
};

}  // namespace rltrain
