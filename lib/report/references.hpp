// The scores that count as 0 and as 1 on each task.
#pragma once

#include <vector>

#include "base/os/file.hpp"
#include "base/text/strings.hpp"

namespace rltrain {

struct Reference {
  double low, high;

  double normalize(double score) const { return (score - low) / (high - low); }
};

/// One for each of `tasks`, from a CSV file with the columns task, low and high. Throws UsageError
/// for a task that it lacks, and for a line that it cannot be sure of.
std::vector<Reference> read_references(const Path& file, const Names& tasks);

}  // namespace rltrain
