#pragma once

#include "sync/sync.hpp"

namespace rltrain {

/// A group whose one worker steps the model directly.
std::unique_ptr<SyncGroup> make_single_learner(const SyncContext& context);

}  // namespace rltrain
