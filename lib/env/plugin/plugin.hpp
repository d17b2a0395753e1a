// Drives a library that implements rltrain/env.h, in either of its two forms.
#pragma once

#include <rltrain/env.h>

#include <memory>

#include "env/variation.hpp"

namespace rltrain {

struct PluginRequest {
  std::string id;
  const rltrain_option* options;
  std::size_t num_envs;
  VariedConstants constants;
};

/// A batch with one instance of the plug-in for each environment. Both functions throw KeyError if
/// the plug-in rejects the request.
std::unique_ptr<Environment> batch_of_instances(const rltrain_env& api,
                                                const PluginRequest& request);
/// One instance that holds the whole batch.
std::unique_ptr<Environment> batch_in_one_instance(const rltrain_batch& api,
                                                   const PluginRequest& request);

// Helpers for both forms.

/// Throws Failure if the declared spaces are invalid.
Agents read_declared_agents(const rltrain_spaces& declared);
/// Each takes what a plug-in's function returned, and throws unless that is NULL.
void require_success(const char* error);
void require_created(const char* error, const PluginRequest& request);
void require_set(const char* error, const VariedConstant& constant, double value);
/// Throws KeyError if the request has constants, which the plug-in cannot set.
void require_no_constants(const PluginRequest& request);

/// Calls `metric(index, &value)` until it returns no name.
Value read_metrics(const std::function<const char*(std::size_t, double*)>& metric);
/// Calls `save(state, capacity)` for the size, and then for the bytes.
std::string read_state(const std::function<std::size_t(void*, std::size_t)>& save);

}  // namespace rltrain
