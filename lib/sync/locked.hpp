#pragma once

#include "sync/options.hpp"

namespace rltrain {

class LockedOptions final : public SyncOptions {
 public:
  std::unique_ptr<SyncGroup> create(const SyncContext& context) const override;
  bool is_lock_step() const override { return false; }
};

}  // namespace rltrain
