#pragma once

#include <rltrain/env.h>

#include <memory>

#include "env/environment.hpp"

namespace rltrain {

/// An instance of the plug-in for each environment. Throws KeyError if it refuses `id` or
/// `options`.
std::unique_ptr<Environment> batch_plugin(const rltrain_env& api, const std::string& id,
                                          const rltrain_option* options, std::size_t num_envs);

}  // namespace rltrain
