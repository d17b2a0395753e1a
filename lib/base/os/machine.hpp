// What this process may use: affinity, cgroups and resource limits count, not only the hardware.
#pragma once

#include <cstddef>
#include <string>

#include "base/os/file.hpp"

namespace rltrain {

std::size_t usable_cores();
double usable_memory_bytes();
std::string cpu_name();

}  // namespace rltrain
