// A finished run, for a person.
#pragma once

#include <string>

#include "train/run/trainer.hpp"

namespace rltrain {

/// Empty unless stdout is a terminal and there are evaluations enough.
std::string draw_learning_curve(const Value& results);

/// The speed, the time breakdown, the best checkpoint, and what to type next. `program` is how
/// rltrain was called.
std::string summarize_run(const RunResult& result, const std::string& program);

}  // namespace rltrain
