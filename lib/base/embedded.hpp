#pragma once

#include <string_view>

namespace rltrain {

/// A text file that travels inside the binary, by its path below lib/. lib/CMakeLists.txt lists
/// them.
std::string_view embedded_file(std::string_view path);

}  // namespace rltrain
