// Picking a checkpoint from what runs have left on disk.
#pragma once

#include <optional>
#include <vector>

#include "base/os/log.hpp"
#include "train/eval/criterion.hpp"

namespace rltrain {

/// How to rank checkpoints. An unset field takes each run's own setting; the runs must then agree.
struct BestQuery {
  std::optional<std::string> metric{};
  std::optional<std::string> split{};
};

struct BestCheckpoint {
  Path path;
  Evaluation evaluation;
  Criterion criterion;
  Value labels;
  std::string task;
};

/// The best checkpoint that still exists in these runs, or in the runs below them. In a sweep, only
/// the winning trial counts.
BestCheckpoint find_best(const std::vector<Path>& paths, const BestQuery& query, Log& log);

/// `path` itself if it is a file, and otherwise the best checkpoint there.
Path checkpoint_at(const Path& path, Log& log);

/// Like `checkpoint_at`. But if the best checkpoint does not match `checksum`, as when the run has
/// since improved, returns an earlier checkpoint of the run that matches, if there is one.
Path pinned_checkpoint_at(const Path& path, const std::optional<std::string>& checksum);

}  // namespace rltrain
