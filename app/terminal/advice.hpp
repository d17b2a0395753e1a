#pragma once

#include <optional>
#include <string>

#include "base/value.hpp"

namespace rltrain {

/// If one phase took most of a run, or far more than it should, the setting to try. `results` is
/// the content of results.json.
std::optional<std::string> advise(const Value& results);

}  // namespace rltrain
