// Finds the modules and shipped configs relative to the executable: beside it in a build tree, and
// under the same prefix once installed. Both layouts can be moved.
#pragma once

#include "base/os/file.hpp"

namespace rltrain {

Path executable_path();
/// For a library in another program, such as Python: says where rltrain's own binary is. Call it
/// before any thread uses the rest.
void set_executable_path(Path path);
/// The directory above the binary's own.
Path installation_prefix();
Path modules_directory();
Path shipped_configs_directory();

}  // namespace rltrain
