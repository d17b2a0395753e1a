// Wrappers that work on every kind of environment.
#pragma once

#include <memory>

#include "env/environment.hpp"

namespace rltrain {

/// Each agent takes its action on `times` of its turns, or until it leaves or a mask forbids the
/// action. The rewards are summed.
std::unique_ptr<Environment> repeat_actions(std::unique_ptr<Environment> inner,
                                            std::size_t num_envs, std::size_t times);

/// Truncates an episode after `steps` turns. If the limit is no part of the task, that cuts it
/// short.
std::unique_ptr<Environment> limit_time(std::unique_ptr<Environment> inner, std::size_t num_envs,
                                        std::size_t steps, bool is_part_of_task);

/// Gives each part of the observation a new first axis that holds its latest `frames` values,
/// oldest first. An episode starts with copies of its first observation.
std::unique_ptr<Environment> stack_frames(std::unique_ptr<Environment> inner, std::size_t num_envs,
                                          std::size_t frames);

/// Turns each part of bytes into reals with the same values, from 0 to 255.
std::unique_ptr<Environment> bytes_to_floats(std::unique_ptr<Environment> inner,
                                             std::size_t num_envs);

/// Gives the parts with these keys to critics alone, and renames them from observation.KEY to
/// state.KEY. Throws KeyError if there is no such part, or no other.
std::unique_ptr<Environment> privilege_parts(std::unique_ptr<Environment> inner, const Names& keys);

/// Replaces an invalid observation that comes with termination, with one warning. No value is
/// bootstrapped from it, but a NaN would survive being multiplied by 0.
std::unique_ptr<Environment> repair_terminal_observations(std::unique_ptr<Environment> inner);

}  // namespace rltrain
