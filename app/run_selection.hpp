#pragma once

#include "arguments.hpp"
#include "report/score_grid.hpp"

namespace rltrain {

/// The arguments by which `compare` and `plot` choose runs and group them.
class RunSelection {
 public:
  void declare(Arguments& arguments);
  /// The groups point into this object.
  std::vector<RunGroup> load(Log& log);
  /// Each group's name: its variant or its PATH, if that is unique, and otherwise its label.
  Names names_of(const std::vector<RunGroup>& groups) const;

  /// With --tasks, a group spans the tasks.
  const std::optional<std::string>& task_key() const { return task_key_; }
  bool has_references() const { return references_.has_value(); }
  /// The groups' normalised scores, for --tasks. Throws UsageError if no task has a scale.
  ScoreGrid score_grid(const std::vector<RunGroup>& groups, const std::string& score) const;

 private:
  std::optional<std::string> task_key_, references_;
  Names paths_, keys_;
  bool only_winners_ = false;
  std::vector<RunRecord> runs_;
};

}  // namespace rltrain
