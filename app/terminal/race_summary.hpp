#pragma once

#include <string>

#include "base/value.hpp"

namespace rltrain {

/// What `auto` prints as it ends, from the content of sweep.json. `program` is the command's name.
std::string summarize_race(const Value& summary, const std::string& program);

}  // namespace rltrain
