#pragma once

#include "base/random.hpp"
#include "env/mujoco/own_body/selection.hpp"
#include "env/mujoco/own_body/terms.hpp"
#include "rl/spaces/spaces.hpp"

namespace rltrain {

/// Turns actions into a simulation's controls, after the episode's delay. An action is in the
/// controls' own units: `around` and `scale` only set its bounds, which ActionScale maps to ±1.
class Actuation {
 public:
  /// `body` must be in its starting pose. Offers `last_action` to `catalog`. Throws KeyError.
  Actuation(const ActionOptions& options, const ModelInfo& model, Simulation& body,
            Catalog& catalog);

  const ActionPart& space() const { return space_; }

  /// Until the first action arrives, the controls rest at the action's centre, or the keyframe's.
  void start_episode(Random& random);
  void take(std::span<const float> action);

  void save(std::string& state) const;
  void load(std::string_view& state);

 private:
  std::span<double> controls_;
  std::vector<double> resting_;
  ActionPart space_;
  std::size_t least_delay_, most_delay_;
  std::uint64_t delay_ = 0;
  /// The latest `most_delay_` + 1 actions, the newest first.
  std::vector<double> history_;
};

}  // namespace rltrain
