#include "env/environment.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/error.hpp"

namespace rltrain {
namespace {

bool is_finite(std::span<const float> values) {
  bool finite = true;
  for (const float value : values) finite &= std::isfinite(value);
  return finite;
}

}  // namespace

void require_finite(const BatchStep& step, std::string_view id) {
  for (std::size_t slot = 0; slot < step.active.size(); ++slot) {
    if (step.active[slot] == 0) continue;
    if (!is_finite(step.actions.row(slot))) {
      throw Failure("the policy chose an action that is not finite: training has diverged");
    }
    const bool ended = step.endings[slot] != Ending::none;
    if (!is_finite(step.observations.row(slot)) ||
        (ended && !is_finite(step.final_observations.row(slot)))) {
      throw Failure(fmt::format("{} gave an observation that is not finite", id));
    }
    if (!std::isfinite(step.rewards[slot])) {
      throw Failure(fmt::format("{} gave a reward that is not finite", id));
    }
  }
}

}  // namespace rltrain
