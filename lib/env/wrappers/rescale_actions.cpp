#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.hpp"
#include "env/step_validator.hpp"
#include "env/wrappers/wrappers.hpp"
#include "rl/action_scale.hpp"

namespace rltrain {
namespace {

/// The wrapper clips and rounds after scaling, so nothing outside it may do so before.
Spaces with_open_reals(Spaces spaces) {
  for (ActionPart& part : spaces.action) {
    std::ranges::fill(part.low, -std::numeric_limits<float>::infinity());
    std::ranges::fill(part.high, std::numeric_limits<float>::infinity());
    part.is_whole = false;
  }
  return spaces;
}

class RescaleActions final : public Wrapper {
 public:
  RescaleActions(std::unique_ptr<Environment> inner, std::size_t num_envs, const Spaces& trained)
      : Wrapper(std::move(inner)),
        spaces_(with_open_reals(Wrapper::spaces())),
        teacher_(spaces_.row_layout().teacher),
        validator_(Wrapper::spaces()) {
    check(trained.is_compatible_with(spaces_), "the policy fits the environment");
    std::size_t column = 0;
    for (std::size_t index = 0; index < trained.action.size(); ++index) {
      const ActionPart& part = Wrapper::spaces().action[index];
      for (std::size_t i = 0; i < part.low.size(); ++i) {
        reals_.push_back({column + i, scale_of(trained.action[index], i), part.low[i], part.high[i],
                          part.is_whole});
      }
      column += part.width();
    }
    actions_.reshape(num_envs, column);
  }

  const Spaces& spaces() const override { return spaces_; }

  void reset(std::size_t env_index, Seed seed, std::span<float> observation) override {
    Wrapper::reset(env_index, seed, observation);
    rescale_teacher(observation);
  }

  void step(const BatchStep& step) override {
    for (std::size_t env_index = 0; env_index < step.active.size(); ++env_index) {
      if (step.active[env_index] == 0) continue;
      const std::span<float> action = actions_.view().row(env_index);
      std::ranges::copy(step.actions.row(env_index), action.begin());
      for (const Real& real : reals_) {
        float& value = action[real.column];
        value = std::clamp(real.scale.to_bounds(value), real.low, real.high);
        if (real.is_whole) value = std::nearbyint(value);
      }
    }
    BatchStep inner = step;
    inner.actions = actions_.view();
    Wrapper::step(inner);
    for (std::size_t env_index = 0; env_index < step.active.size(); ++env_index) {
      if (step.active[env_index] != 0) rescale_teacher(step.observations.row(env_index));
    }
  }

 private:
  struct Real {
    std::size_t column;
    RealScale scale;
    float low, high;
    bool is_whole;
  };

  void rescale_teacher(std::span<float> row) const {
    if (teacher_.size == 0) return;
    validator_.observation(row);  // While the teacher's action can be compared with the bounds.
    const std::span<float> action = teacher_.of(row);
    for (const Real& real : reals_) action[real.column] = real.scale.to_unit(action[real.column]);
  }

  Spaces spaces_;
  Range teacher_;
  StepValidator validator_;
  std::vector<Real> reals_;
  MatrixBuffer actions_;
};

}  // namespace

std::unique_ptr<Environment> rescale_actions(std::unique_ptr<Environment> inner,
                                             std::size_t num_envs, const Spaces& trained) {
  return std::make_unique<RescaleActions>(std::move(inner), num_envs, trained);
}

}  // namespace rltrain
