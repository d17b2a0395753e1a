// Wrappers that work on every kind of environment.
#pragma once

#include <memory>

#include "env/environment.hpp"

namespace rltrain {

/// Takes each action `times` times, or until the episode ends or a mask forbids it, and sums the
/// rewards.
std::unique_ptr<Environment> repeat_actions(std::unique_ptr<Environment> inner,
                                            std::size_t num_envs, std::size_t times);

/// Truncates an episode after `steps` steps.
std::unique_ptr<Environment> limit_time(std::unique_ptr<Environment> inner, std::size_t num_envs,
                                        std::size_t steps);

/// Gives each part of the observation a new first axis that holds its latest `frames` values,
/// oldest first. An episode starts with copies of its first observation.
std::unique_ptr<Environment> stack_frames(std::unique_ptr<Environment> inner, std::size_t num_envs,
                                          std::size_t frames);

}  // namespace rltrain
