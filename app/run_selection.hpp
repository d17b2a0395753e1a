#pragma once

#include "arguments.hpp"
#include "report/runs.hpp"

namespace rltrain {

/// The arguments by which `compare` and `plot` choose runs and group them.
class RunSelection {
 public:
  void declare(Arguments& arguments);
  /// The groups point into this object.
  std::vector<RunGroup> load(Log& log);
  /// Each group's name: its variant or its PATH, if that is unique, and otherwise its label.
  Names names_of(const std::vector<RunGroup>& groups) const;

 private:
  Names paths_, keys_;
  bool only_winners_ = false;
  std::vector<RunRecord> runs_;
};

}  // namespace rltrain
