// What `run` and `resume` do around the training itself.
#pragma once

#include <functional>

#include "command.hpp"
#include "train/run/trainer.hpp"

namespace rltrain {

/// Joins the other ranks, calls `launch`, prints the outcome, and returns the exit status.
int execute_training(CommandContext& context,
                     const std::function<RunResult(const RunContext&)>& launch);

}  // namespace rltrain
