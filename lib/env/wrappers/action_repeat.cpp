#include <algorithm>

#include "env/wrappers/wrappers.hpp"

namespace rltrain {
namespace {

class ActionRepeat final : public Wrapper {
 public:
  ActionRepeat(std::unique_ptr<Environment> inner, std::size_t slots, std::size_t times)
      : Wrapper(std::move(inner)),
        times_(times),
        mask_(spaces().row_layout().mask),
        going_(slots),
        rewards_(slots) {}

  void step(const BatchStep& step) override {
    Wrapper::step(step);
    BatchStep again = step;
    again.active = going_;
    again.rewards = rewards_;
    for (std::size_t time = 1; time < times_; ++time) {
      for (std::size_t slot = 0; slot < going_.size(); ++slot)
        going_[slot] = can_repeat(step, slot) ? 1 : 0;
      if (std::ranges::count(going_, 1) == 0) return;
      Wrapper::step(again);
      for (std::size_t slot = 0; slot < going_.size(); ++slot) {
        if (going_[slot] != 0) step.rewards[slot] += rewards_[slot];
      }
    }
  }

 private:
  bool can_repeat(const BatchStep& step, std::size_t slot) const {
    if (step.active[slot] == 0 || step.endings[slot] != Ending::none) return false;
    if (mask_.size == 0) return true;
    const float* mask = mask_.of(step.observations.row(slot)).data();
    const float* action = step.actions.row(slot).data();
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
  std::vector<std::uint8_t> going_;
  std::vector<double> rewards_;
};

}  // namespace

std::unique_ptr<Environment> repeat_actions(std::unique_ptr<Environment> inner, std::size_t slots,
                                            std::size_t times) {
  return std::make_unique<ActionRepeat>(std::move(inner), slots, times);
}

}  // namespace rltrain
