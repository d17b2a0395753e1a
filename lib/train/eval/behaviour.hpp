#pragma once

#include <cmath>
#include <map>
#include <vector>

#include "rl/transition.hpp"

namespace rltrain {

/// What the evaluated agents did, over all their steps.
struct Behaviour {
  /// `has_choice` is false if a mask left only one action.
  void add(const Transition& step, bool has_choice) {
    if (has_choice) count_action(step.action);
    if (step.done != DoneType::none) ++endings;
    if (step.done == DoneType::terminated) {
      ++terminations;
      terminal_rewards += step.reward;
    } else {
      ++other_steps;
      other_rewards += step.reward;
      highest_other_reward = std::max(highest_other_reward, step.reward);
    }
  }

  double share_terminated() const {
    return endings > 0 ? static_cast<double>(terminations) / static_cast<double>(endings) : 0;
  }

  /// How often each of the first few distinct actions was chosen, of `choices` in all.
  std::map<std::vector<float>, std::size_t> actions;
  std::size_t choices = 0;
  std::size_t endings = 0, terminations = 0, other_steps = 0;
  /// Sums over the terminal steps, and over all others.
  double terminal_rewards = 0, other_rewards = 0;
  double highest_other_reward = -INFINITY;

 private:
  void count_action(std::span<const float> action) {
    constexpr std::size_t most_kept = 64;
    ++choices;
    key_.assign(action.begin(), action.end());
    if (actions.size() < most_kept || actions.contains(key_)) ++actions[key_];
  }

  std::vector<float> key_;
};

}  // namespace rltrain
