// Each task has the spaces, rewards, endings and option names of Gymnasium's of the same id.
#pragma once

#include "env/native.hpp"

namespace rltrain {

std::unique_ptr<TaskOptions> acrobot();
std::unique_ptr<TaskOptions> cart_pole();
std::unique_ptr<TaskOptions> continuous_mountain_car();
std::unique_ptr<TaskOptions> mountain_car();
std::unique_ptr<TaskOptions> pendulum();

/// Gymnasium has none like these.
std::unique_ptr<TaskOptions> catch_balls();
std::unique_ptr<TaskOptions> follow_instructions();

std::unique_ptr<TaskOptions> ant();
std::unique_ptr<TaskOptions> half_cheetah();
std::unique_ptr<TaskOptions> hopper();
std::unique_ptr<TaskOptions> humanoid();
std::unique_ptr<TaskOptions> inverted_pendulum();
std::unique_ptr<TaskOptions> swimmer();
std::unique_ptr<TaskOptions> walker();

}  // namespace rltrain
