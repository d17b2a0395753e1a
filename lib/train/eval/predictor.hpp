#pragma once

#include "env/step_validator.hpp"
#include "env/wrappers/frame_stacker.hpp"
#include "rl/policy.hpp"
#include "rl/spaces/row_map.hpp"
#include "train/setup/plain_weights.hpp"

namespace rltrain {

/// One of a checkpoint's policies, for a caller that has the environment. It acts through the
/// algorithm's own Actor, as an evaluation does.
///
/// `frames` has a row of `spaces()` for each observation. `states` has a row of `state_width()` for
/// each: the recurrent state and the frame stack, or zeros at an episode's start. A method throws
/// UsageError for a row that the spaces do not allow.
class Predictor {
 public:
  /// `name` chooses among several policies. It creates no environment. Torch layers run in the
  /// interpreter `python`, and without one are refused.
  Predictor(const Checkpoint& checkpoint, const Path& path, const std::optional<std::string>& name,
            const std::optional<std::string>& python = std::nullopt);

  const Config& config() const { return plan_.config; }
  const PolicyPlan& policy() const { return policy_; }
  /// The parameters, buffers and normalisers, as `run.init_from` reads them from a plain file.
  Tensors state_dict() const { return plain_weights(policy_, weights_); }
  /// The checksum of this policy's parameters.
  std::string checksum() const { return Weights{{weights_}}.checksum(); }
  /// The spaces of a single frame. They have a mask whenever an action is discrete, even if
  /// training had none.
  const Spaces& spaces() const { return frame_spaces_; }
  /// 0 if there is neither a recurrent layer nor a frame stack.
  std::size_t state_width() const { return stack_columns_.end(); }

  /// Restarts the random streams of Mode::sample.
  void seed(Seed seed);
  /// Writes the environment's actions, and moves `states` on by one step.
  void act(ConstMatrix frames, Matrix states, Mode mode, Matrix actions);
  /// The probability of each choice, in the order of the mask. Throws UsageError if the policy has
  /// none.
  void probabilities(ConstMatrix frames, ConstMatrix states, Matrix result);
  /// Writes the values from the algorithm's ValueReadout. Throws UsageError if there is none.
  void values(ConstMatrix frames, ConstMatrix states, std::span<float> result);

 private:
  /// Fills `stacks_`, `observations_`, `recurrent_states_` and `starts_`, and returns a view of
  /// them.
  NetworkInputs prepare(ConstMatrix frames, ConstMatrix states);
  void prepare_row(std::size_t row, std::span<const float> frame, std::span<const float> state);
  /// Writes the prepared rows' actions in the policy's form, and returns the next recurrent states.
  Matrix choose(ConstMatrix observations, Mode mode, Matrix actions);

  const Plan plan_;
  const PolicyPlan& policy_;
  const PolicyWeights weights_;
  const Preprocessor preprocessor_;
  const Spaces frame_spaces_, network_spaces_;
  const FrameStacker stacker_;
  const RowLayout network_layout_;
  const RowMap to_network_;  // From a frame stack's layout to the network's.
  const StepValidator frame_validator_, stack_validator_;
  /// The columns of a state. Its first column, if it has any, is 1 once the episode has started.
  Range recurrent_columns_, stack_columns_;

  /// The row count and the actor for each Mode. An actor is rebuilt when the row count changes.
  std::map<Mode, std::pair<std::size_t, std::unique_ptr<Actor>>> actors_;
  /// None without a critic, or if it reads privileged parts.
  std::optional<ValueReadout> readout_;
  /// `recurrent_critic_` has the recurrent layers that the critic needs and acting does not.
  std::unique_ptr<Network> logits_, critic_, recurrent_critic_;
  Policy distribution_;

  Seed seed_{0};
  std::vector<Random> randoms_;
  MatrixBuffer stacks_, observations_, normalized_, recurrent_states_, actions_;
  std::vector<std::uint8_t> active_, starts_;
  std::vector<float> log_probabilities_;
};

}  // namespace rltrain
