#pragma once

#include <string>

#include "base/value.hpp"

namespace rltrain {

/// Names the task that a resolved config is scored on. Scores of different tasks are in different
/// units, so they are never pooled, ranked or tested against each other.
std::string task_of(const Value& config);

}  // namespace rltrain
