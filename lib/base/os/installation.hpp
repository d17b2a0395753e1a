// What belongs to the binary lies beside it in a build tree, and under the same prefix once it is
// installed. Nothing depends on where either is.
#pragma once

#include "base/os/file.hpp"

namespace rltrain {

Path executable_path();
/// The directory above the binary's own.
Path installation_prefix();
Path modules_directory();
Path shipped_configs_directory();

}  // namespace rltrain
