#pragma once

#include "env/native.hpp"

namespace rltrain {

/// A batch of a native task in which each environment has options of its own, so that
/// `set_constants` can change them. `copy_options` makes one environment's. Throws KeyError unless
/// every constant is a real number among them, for which both ends of its range are allowed.
std::unique_ptr<NativeEnvironment> separate_tasks(
    const std::function<std::shared_ptr<TaskOptions>()>& copy_options, std::size_t num_envs,
    const VariedConstants& constants);

}  // namespace rltrain
