#pragma once

#include "env/navigation/dataset.hpp"

namespace rltrain::navigation {

/// Navigation-v0. `dataset` must outlive it.
std::unique_ptr<NativeEnvironment> make_navigator(const Dataset& dataset,
                                                  const NavigationOptions& options,
                                                  std::size_t num_envs);

}  // namespace rltrain::navigation
