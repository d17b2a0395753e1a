#pragma once

#include <rltrain/env.h>

#include <memory>

#include "env/environment.hpp"

namespace rltrain {

/// A batch with one instance of the plug-in for each environment. Throws KeyError if the plug-in
/// rejects `id` or `options`.
std::unique_ptr<Environment> batch_plugin(const rltrain_env& api, const std::string& id,
                                          const rltrain_option* options, std::size_t num_envs);

}  // namespace rltrain
