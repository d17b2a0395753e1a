#include "rl/advantages.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace rltrain {

void estimate_advantages(const Trajectories& steps, Discounting discounting,
                         std::span<float> advantages) {
  check(steps.dones.empty() || steps.dones.back() != DoneType::none,
        "a done flag on the last step");
  const auto [gamma, lambda] = discounting;
  std::size_t finals_left = steps.final_values.size();
  double next_value = 0;
  double advantage = 0;
  for (std::size_t t = advantages.size(); t-- > 0;) {
    if (steps.dones[t] != DoneType::none) {
      next_value = steps.dones[t] == DoneType::truncated ? steps.final_values[--finals_left] : 0;
      advantage = 0;
    }
    advantage =
        steps.rewards[t] + gamma * next_value - steps.values[t] + gamma * lambda * advantage;
    if (!steps.log_ratios.empty()) advantage *= std::exp(std::min(steps.log_ratios[t], 0.0F));
    advantages[t] = static_cast<float>(advantage);
    next_value = steps.values[t];
  }
  check_equal(finals_left, 0);
}

}  // namespace rltrain
