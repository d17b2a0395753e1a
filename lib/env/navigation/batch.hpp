#pragma once

#include "env/navigation/split_data.hpp"

namespace rltrain::navigation {

/// Navigation-v0. `data` must outlive it.
std::unique_ptr<NativeEnvironment> make_batch(const SplitData& data,
                                              const NavigationOptions& options,
                                              std::size_t num_envs);

}  // namespace rltrain::navigation
