#pragma once

#include <optional>
#include <string>

#include "base/value.hpp"

namespace rltrain {

/// Suggests a setting to try if one phase took too much of a run's time. `results` is the content
/// of results.json.
std::optional<std::string> advise(const Value& results);

}  // namespace rltrain
