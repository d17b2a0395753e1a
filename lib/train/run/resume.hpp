// Checks for resuming a run: which keys may change, and which checkpoint to resume from.
#pragma once

#include <optional>

#include "base/os/log.hpp"
#include "store/checkpoint.hpp"
#include "store/run_directory.hpp"
#include "train/eval/criterion.hpp"
#include "train/setup/plan.hpp"

namespace rltrain {

/// Throws UsageError, naming the key, if `after` changes a key that is fixed for a resumed run.
void require_resumable(const Value& before, const Config& after);

/// Throws UsageError if a schedule's jumps would change what the run did before `step`, or turn a
/// loss on or off.
void require_same_past(const Config& before, const Config& after, std::int64_t step);

/// Whether the schedule at `key` weights a loss that is not built at all while the schedule is 0.
inline bool is_off_at_zero(std::string_view key) { return key.ends_with("_weight"); }

/// Throws UsageError, with the difference, unless the environment still has the `saved` spaces.
void require_same_spaces(const RunSpaces& saved, const Plan& plan);

/// Warns if a log has lost lines that it had when `checkpoint` was written.
void warn_of_lost_logs(const RunDirectory& directory, const Checkpoint& checkpoint,
                       const Config& config, Log& log);

/// Returns `last` if it is intact and finite, else `previous`, or nothing if the run never wrote
/// either. Throws Failure if the run made progress but neither can be read, so that its results are
/// not overwritten.
std::optional<Checkpoint> find_resume_point(const RunDirectory& directory, Log& log);

/// Logs the changed keys, the schedules that they move, and whether the resume is still exact.
void announce_resume(const Checkpoint& saved, const Config& before, const Config& after,
                     std::size_t ranks, Log& log);

/// Resuming from `step` rolls the best checkpoint back. If the current one is from a later step,
/// this keeps a copy of it.
void keep_later_best(const RunDirectory& directory, std::int64_t step, const Criterion& criterion,
                     Log& log);

}  // namespace rltrain
