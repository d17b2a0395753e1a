#pragma once

#include <string>
#include <vector>

#include "base/os/log.hpp"

namespace rltrain {

enum class Reloading { no, yes };

struct Report {
  /// A self-contained page. The data is embedded as JSON, and the scripts in page/ draw it.
  std::string html;
  bool has_running = false;
};

Report make_report(const std::vector<Path>& paths, Log& log, Reloading reloading = Reloading::no);

}  // namespace rltrain
