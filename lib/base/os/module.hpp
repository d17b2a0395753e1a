// Heavy libraries live in modules that are loaded on demand: merely linking libtorch or MPICH would
// add more time to every start than a small training run takes.
#pragma once

#include <string_view>

namespace rltrain {

/// Whether this build has the module. Loads nothing.
bool has_module(std::string_view name);

/// The address of `symbol` in a module. The module is never closed, since libtorch cannot be
/// unloaded. Throws UsageError if the module is absent, and Failure if it will not load.
void* module_symbol(std::string_view name, const char* symbol);

}  // namespace rltrain
