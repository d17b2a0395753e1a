// What `run` and `resume` do around the training itself.
#pragma once

#include <functional>

#include "command.hpp"
#include "train/trainer.hpp"

namespace rltrain {

/// Joins the other ranks, calls `launch`, prints the outcome, and returns the exit status.
int execute_training(Context& context,
                     const std::function<Conclusion(const Surroundings&)>& launch);

}  // namespace rltrain
