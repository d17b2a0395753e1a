// Merges one config layer over another: tables merge, other values replace, and `unset` removes.
// A table whose keys are numbers merges into those items of an array.
#pragma once

#include <vector>

#include "base/value.hpp"
#include "config/family.hpp"

namespace rltrain {

/// Says which inherited keys of one table a layer drops, besides the keys that it overrides.
struct MergeRule {
  /// The table's dotted path; a "*" stands for any one key.
  std::string path;
  /// Changing the table's `kind` drops the inherited keys that only other kinds take.
  const Family* family = nullptr;
  /// Mutually exclusive keys: setting one drops the others.
  Names exclusive_keys{};
  /// Changing any of `owners` drops the inherited `dependent`, with a notice.
  Names owners{};
  std::string dependent{};
  /// Tables whose entries schedule the keys of the same name in `dependent`. Setting such a key
  /// drops its inherited schedule, with a notice.
  Names schedules{};
  /// For an array's item: a string there is short for a table with this one key.
  std::string shorthand{};
  /// For a schedule: setting `from` drops the inherited jumps. Setting `from` and `then` also drops
  /// the inherited ramp.
  bool is_schedule = false;
};

/// Whether `layer` is a table that sets items of the array `base`.
bool sets_items(const Value& base, const Value& layer);
/// The item of `array` that `member` sets. Throws UsageError if there is none.
Value& item_for(Value& array, const Value::Member& member, const std::string& path);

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
  void merge_items(Value& base, const Value& layer, const std::string& path);
  void drop_schedules(Value& base, const Value& layer, const std::string& path,
                      const MergeRule& rule);
  void unset(Value& base, const Value& keys, const std::string& path);
  void drop_dependent(Value& base, const Value& layer, const std::string& path,
                      const MergeRule& rule);

  std::vector<MergeRule> rules_;
  Names notices_;
  Value::Table unmatched_unsets_;
};

}  // namespace rltrain
