#pragma once

#include "sync/options.hpp"
#include "sync/preemption.hpp"

namespace rltrain {

class LockStepOptions : public SyncOptions {
 public:
  void declare_keys(Fields& fields) final;
  std::unique_ptr<SyncGroup> create(const SyncContext& context) const final;
  bool is_lock_step() const final { return true; }
  bool repeats(std::size_t ranks) const final {
    return preempt.workers_done == 1 || SyncOptions::repeats(ranks);
  }

  Names warnings(std::size_t ranks) const final;

  PreemptOptions preempt;
};

class AllreduceOptions final : public LockStepOptions {
 public:
  bool spans_ranks() const override { return true; }
};

}  // namespace rltrain
