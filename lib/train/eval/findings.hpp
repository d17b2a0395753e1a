// Signs that a finished run's score flatters its policy, or that more is to be had.
#pragma once

#include "train/eval/criterion.hpp"
#include "train/eval/eval_result.hpp"
#include "train/setup/plan.hpp"

namespace rltrain {

struct Evidence {
  const Plan& plan;
  /// The evaluations on the selection split, in order of step.
  std::vector<Evaluation> curve;
  /// The best checkpoint and the random policy on the held-out episodes. Either may be null.
  const EvalResult* held_out = nullptr;
  const EvalResult* random = nullptr;
  bool has_same_episodes = false;
  bool has_reached_target = false;
};

/// Each is {"topic", "detail"}, where the detail says what was seen and what to try.
Value::Array list_findings(const Evidence& evidence);

}  // namespace rltrain
