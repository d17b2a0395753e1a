#pragma once

#include "bridge/bridge.hpp"
#include "train/run/hooks.hpp"

namespace rltrain {

/// Gives each line of metrics to the calling program's callback. Its answer is "finish", "pause" or
/// nothing. It may first answer "policy", and then gets a checkpoint of the current weights.
std::unique_ptr<SyncHook> make_callback_hook(Bridge& caller, const HookContext& context);

}  // namespace rltrain
