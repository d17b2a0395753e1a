// Finds the modules and shipped configs relative to the executable: beside it in a build tree, and
// under the same prefix once installed. Both layouts can be moved.
#pragma once

#include "base/os/file.hpp"

namespace rltrain {

Path executable_path();
/// Sets the path of the rltrain binary, when rltrain is a library in another program such as
/// Python. Call it before any thread uses the other functions here.
void set_executable_path(Path path);
/// The directory above the binary's own.
Path installation_prefix();
Path modules_directory();
Path shipped_configs_directory();

}  // namespace rltrain
