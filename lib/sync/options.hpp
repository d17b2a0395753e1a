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

  /// Warnings about options that have no effect with this many ranks.
  virtual Names warnings(std::size_t /*ranks*/) const { return {}; }

  std::size_t workers = 1;
  double timeout = default_timeout;
};

const Family& sync_kinds();

}  // namespace rltrain
