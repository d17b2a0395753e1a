#pragma once

#include "env/agents/environment.hpp"

namespace rltrain {

/// Shows each agent its own latest `frames` observations, as `stack_frames` does for one.
std::unique_ptr<MultiAgentEnvironment> stack_agent_frames(
    std::unique_ptr<MultiAgentEnvironment> inner, std::size_t num_envs, std::size_t frames);

}  // namespace rltrain
