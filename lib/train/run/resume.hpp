// What may be continued, and from where.
#pragma once

#include <optional>

#include "base/os/log.hpp"
#include "store/checkpoint.hpp"
#include "store/run_directory.hpp"
#include "train/setup/config.hpp"

namespace rltrain {

/// Throws UsageError, naming the key, if `after` changes one that a resumed run may not.
void require_resumable(const Value& before, const Config& after);

/// The newer whole one of `last` and `previous`; none if the run never got so far. Throws Failure
/// rather than let a run start again over its own results.
std::optional<Checkpoint> find_resume_point(const RunDirectory& directory, Log& log);

/// Says what the changes from `saved` mean: moved schedules, and what is no longer exact.
void announce_resume(const Checkpoint& saved, const Config& before, const Config& after,
                     std::size_t ranks, Log& log);

/// Resuming from `step` rolls the best checkpoint back. If it is from later, this sets a copy
/// aside.
void keep_later_best(const RunDirectory& directory, std::int64_t step, Log& log);

}  // namespace rltrain
