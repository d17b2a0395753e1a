#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <string>

namespace rltrain {

/// Which held-out data a dataset contains, or some weights were trained on: named sets of ids. The
/// environment chooses the names and the ids. The trainer and its checkpoints only carry them.
struct DataProvenance {
  std::map<std::string, std::set<std::string>> sets;

  void merge(const DataProvenance& other) {
    for (const auto& [name, ids] : other.sets) sets[name].insert(ids.begin(), ids.end());
  }

  /// Whether both have the same id under the same name.
  bool overlaps(const DataProvenance& other) const {
    return std::ranges::any_of(sets, [&](const auto& entry) {
      const auto theirs = other.sets.find(entry.first);
      return theirs != other.sets.end() &&
             std::ranges::any_of(
                 entry.second, [&](const std::string& id) { return theirs->second.contains(id); });
    });
  }

  bool operator==(const DataProvenance&) const = default;
};

}  // namespace rltrain
