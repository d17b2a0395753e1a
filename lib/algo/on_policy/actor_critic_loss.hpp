#pragma once

#include <optional>

#include "algo/auxiliary/losses.hpp"
#include "algo/on_policy/options.hpp"

namespace rltrain {

/// One update of the policy and the value. It minimises the mean over the minibatch of
///     rl_weight × (policy loss + value_weight × value loss - entropy × the policy's entropy)
/// together with the extra and auxiliary losses. An algorithm supplies the policy and value losses.
///
/// The sequences of the extra losses are numbered after the policy's own, so that one minibatch can
/// hold some of each.
class ActorCriticLoss {
 public:
  /// The network's outputs for the policy's own samples in one chunk, one element a sample.
  struct Outputs {
    Minibatch& batch;
    std::span<const float> log_probabilities;
    std::span<const float> values;
    /// The algorithm fills these: ∂policy loss / ∂log-probability, and ∂value loss / ∂value.
    std::span<float> policy_grads, value_grads;
    Recorder& recorder;
  };
  struct Losses {
    double policy;
    double value;
  };
  /// Several threads call it at once, unless the minibatch `is_one_chunk`.
  using LossFunction = FunctionRef<Losses(const Outputs&)>;

  ActorCriticLoss(const OnPolicyOptions& options, const LearnerContext& context,
                  SequenceBuilder& sequences);

  /// Fills the policy's samples, and those of the extra losses.
  void build_samples(const Rollout& rollout, const Preprocessor& preprocessor);
  std::size_t sequence_count() const;
  std::size_t longest_sequence() const;
  bool is_one_chunk(std::size_t sequences) const { return architecture_.chunks_in(sequences) == 1; }

  /// The minibatch is `sequences`, or all sequences if unset. Returns the minibatch's metrics.
  /// Throws Failure if a loss is not finite.
  const Recorder& compute_gradient(std::optional<std::span<const std::size_t>> sequences,
                                   LossFunction losses);
  void optimizer_step();

  void persist(const Archive& archive);

 private:
  struct Workspace {
    Workspace(const LearnerContext& context, const Names& heads,
              const std::vector<SequenceBuilder*>& sets);

    std::unique_ptr<Network> network;
    std::span<const ConstMatrix> outputs;
    Policy policy;
    std::vector<Minibatch> batches;  // One for each of `sets_`.
    std::vector<std::size_t> selected;
    std::vector<float> log_probabilities, policy_grads, value_grads;
    MatrixBuffer output_grads;
  };

  /// Both fill the workspace's batches.
  void select(Workspace& workspace, std::span<const std::size_t> sequences) const;
  void select(Workspace& workspace, Range sequences) const;
  Outputs forward(const Chunk& chunk);
  /// Writes the chunk's gradient, in which each sample has weight `scale`.
  void backward(const Chunk& chunk, double scale);

  const OnPolicyOptions& options_;
  const Architecture& architecture_;
  Sync& sync_;
  Recorder& recorder_;
  Summarizer& summarizer_;
  Recorder::Metric policy_loss_, value_loss_, entropy_, gradient_norm_;
  ExtraLosses extra_losses_;
  AuxiliaryLosses auxiliary_;
  std::vector<SequenceBuilder*> sets_;  // The policy's set, then the extra losses' sets.
  Range log_std_;
  PerThread<Workspace> workspaces_;
  ChunkedGradient chunks_;
  std::size_t samples_ = 0;  // The sample count of the latest gradient.
};

}  // namespace rltrain
