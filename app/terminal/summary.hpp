// Formats a finished run for the terminal.
#pragma once

#include <string>

#include "train/run/trainer.hpp"

namespace rltrain {

/// A text plot of the evaluations. Empty unless stdout is a terminal and there are at least two.
std::string draw_learning_curve(const Value& results);

/// The speed, the time breakdown, the best checkpoint, and what to type next. `program` is how
/// rltrain was called.
std::string summarize_run(const RunResult& result, const std::string& program);

/// The summary's lines on the best checkpoint, which `results` must have.
Names judge_best(const Value& results);

}  // namespace rltrain
