#pragma once

#include "train/setup/plan.hpp"

namespace rltrain {

/// What a trained policy's critics expect from an observation on: the state value; or the value of
/// the greedy action, which is the lowest if several critics give one.
class ValueEstimator {
 public:
  explicit ValueEstimator(const PolicyPlan& policy);

  /// Throws UsageError, naming the algorithm `kind`, if there is no estimate.
  void require_critic(const std::string& kind) const;
  bool reads_actions() const { return form_ == Form::critics; }
  /// Any actions in `inputs` go from -1 to 1. `mask` is the columns of the observations' masks.
  void estimate(const ParameterView& parameters, const NetworkInputs& inputs, Range mask,
                std::span<float> values);
  /// Writes the critics' own columns of the recurrent state after `inputs`, which need no actions.
  void advance_memory(const ParameterView& parameters, const NetworkInputs& inputs, Matrix states);

 private:
  enum class Form { none, central, state_value, action_values, critics };

  Form form_ = Form::none;
  std::unique_ptr<Network> network_, memory_;
};

}  // namespace rltrain
