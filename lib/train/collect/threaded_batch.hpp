#pragma once

#include "env/environment.hpp"
#include "sync/thread_pool.hpp"

namespace rltrain {

/// A batch of `num_envs` that is made of one smaller batch for each thread, and steps them all at
/// once. `create` makes a batch of the given size.
std::unique_ptr<Environment> step_on_threads(
    ThreadPool& threads, std::size_t num_envs,
    FunctionRef<std::unique_ptr<Environment>(std::size_t)> create);

}  // namespace rltrain
