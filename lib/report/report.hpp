#pragma once

#include <string>
#include <vector>

#include "base/os/log.hpp"

namespace rltrain {

/// One HTML page that needs nothing else. The data is JSON inside it, which page/page.js draws.
std::string make_report(const std::vector<Path>& paths, Log& log);

}  // namespace rltrain
