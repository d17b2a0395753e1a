#include <algorithm>

#include "env/wrappers/wrappers.hpp"

namespace rltrain {
namespace {

class ActionRepeat final : public Wrapper {
 public:
  ActionRepeat(std::unique_ptr<Environment> inner, std::size_t num_envs, std::size_t times)
      : Wrapper(std::move(inner)),
        times_(times),
        mask_(spaces().row_layout().mask),
        repeating_(num_envs),
        rewards_(num_envs) {}

  void step(const BatchStep& step) override {
    Wrapper::step(step);
    BatchStep again = step;
    again.active = repeating_;
    again.rewards = rewards_;
    for (std::size_t time = 1; time < times_; ++time) {
      for (std::size_t env_index = 0; env_index < repeating_.size(); ++env_index)
        repeating_[env_index] = can_repeat(step, env_index) ? 1 : 0;
      if (std::ranges::count(repeating_, 1) == 0) return;
      Wrapper::step(again);
      for (std::size_t env_index = 0; env_index < repeating_.size(); ++env_index) {
        if (repeating_[env_index] != 0) step.rewards[env_index] += rewards_[env_index];
      }
    }
  }

 private:
  bool can_repeat(const BatchStep& step, std::size_t env_index) const {
    if (step.active[env_index] == 0 || step.dones[env_index] != DoneType::none) return false;
    if (mask_.size == 0) return true;
    const float* mask = mask_.of(step.observations.row(env_index)).data();
    const float* action = step.actions.row(env_index).data();
    for (const ActionPart& part : spaces().action) {
      if (part.is_discrete() && mask[static_cast<std::int64_t>(*action) - part.start] == 0)
        return false;
      mask += part.choices;
      action += part.width();
    }
    return true;
  }

  std::size_t times_;
  Range mask_;
  std::vector<std::uint8_t> repeating_;
  std::vector<double> rewards_;
};

}  // namespace

std::unique_ptr<Environment> repeat_actions(std::unique_ptr<Environment> inner,
                                            std::size_t num_envs, std::size_t times) {
  return std::make_unique<ActionRepeat>(std::move(inner), num_envs, times);
}

}  // namespace rltrain
