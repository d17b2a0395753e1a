#pragma once

#include <string>
#include <vector>

#include "base/os/log.hpp"

namespace rltrain {

/// A self-contained HTML page. The data is embedded as JSON, and page/page.js draws it.
std::string make_report(const std::vector<Path>& paths, Log& log);

}  // namespace rltrain
