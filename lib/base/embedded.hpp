#pragma once

#include <map>
#include <string_view>

namespace rltrain {

/// The text files that are compiled into the binary, by their paths below lib/. lib/CMakeLists.txt
/// lists them.
const std::map<std::string_view, std::string_view>& embedded_files();

inline std::string_view embedded_file(std::string_view path) { return embedded_files().at(path); }

}  // namespace rltrain
