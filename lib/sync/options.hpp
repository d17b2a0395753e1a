// The [sync] table.
#pragma once

#include "config/family.hpp"
#include "sync/sync.hpp"

namespace rltrain {

class SyncOptions : public KindOptions {
 public:
  static constexpr double default_timeout = 300;

  void declare_keys(Fields& fields) override;

  virtual std::unique_ptr<SyncGroup> create(const SyncContext& context) const = 0;
  /// Whether all workers take every round and every update together.
  virtual bool is_lock_step() const = 0;
  virtual bool spans_ranks() const { return false; }
  /// Whether the same seed gives the same run, bit for bit.
  virtual bool repeats(std::size_t ranks) const { return workers * ranks == 1; }

  /// Whether the workers only act, and one more thread learns for them all.
  virtual bool has_actors() const { return false; }
  /// The number of learning threads in a process, and of workers that feed each of them.
  std::size_t learners() const { return has_actors() ? 1 : workers; }
  std::size_t actors_per_learner() const { return workers / learners(); }
  /// The total number of threads in a process, if each learner has `threads` threads.
  std::size_t thread_count(std::size_t threads) const {
    return learners() * threads + (has_actors() ? workers : 0);
  }

  /// Warnings about options that have no effect with this many ranks.
  virtual Names warnings(std::size_t /*ranks*/) const { return {}; }

  std::size_t workers = 1;
  double timeout = default_timeout;
  std::optional<std::int64_t> max_lag;  // Only with actors.
};

const Family& sync_kinds();

}  // namespace rltrain
