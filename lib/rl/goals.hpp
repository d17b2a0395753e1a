// Goal-conditioned tasks, as Gymnasium-Robotics defines them: an observation has the parts
// `achieved_goal` and `desired_goal`, and the reward is a function of those two.
#pragma once

#include "rl/spaces/spaces.hpp"

namespace rltrain {

/// The metric that says whether an episode reached its goal.
inline constexpr const char* success_metric = "is_success";

/// Steps that reached `achieved` while `desired` was the goal, with a row or an element for each.
struct GoalQuery {
  ConstMatrix achieved, desired;
  std::span<double> rewards;
  std::span<std::uint8_t> terminated;  // Left as zeros if the task cannot tell.
};

/// Computes the rewards that a task's steps would have earned under other goals.
class Goals {
 public:
  virtual void compute_rewards(const GoalQuery& query) = 0;

 protected:
  ~Goals() = default;
};

/// Where the goals lie in an observation's row.
struct GoalColumns {
  Range achieved, desired;
};

/// Throws Failure, saying what the observation lacks.
GoalColumns goal_columns(const Spaces& spaces);

}  // namespace rltrain
