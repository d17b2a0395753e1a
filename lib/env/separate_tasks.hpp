#pragma once

#include "env/native.hpp"

namespace rltrain {

/// A batch of a native task in which each environment has its own options, so that `set_constants`
/// can change them. `copy_options` makes one environment's options. Throws KeyError unless every
/// constant is the task's own, or a real-valued option that accepts both ends of its range.
std::unique_ptr<NativeEnvironment> separate_tasks(
    const std::function<std::shared_ptr<TaskOptions>()>& copy_options, std::size_t num_envs,
    const VariedConstants& constants);

}  // namespace rltrain
