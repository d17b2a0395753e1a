#pragma once

#include "algo/chunked_gradient.hpp"
#include "algo/minibatch.hpp"

namespace rltrain {

/// The losses of the auxiliary heads, which a network computes after its other outputs. Several
/// threads may use this object at once, each with its own chunk.
class AuxiliaryLosses {
 public:
  /// The source of the targets: preprocessed, with a row or an element for each sample.
  struct Batch {
    ConstMatrix observations;
    std::span<const float> rewards;
    ConstMatrix next_observations;
    std::span<const std::uint8_t> terminated;  // If 1, there is no next observation.
  };

  AuxiliaryLosses(const AuxiliaryOptions& options, const LearnerContext& context);

  bool empty() const { return tasks_.empty(); }
  /// `heads`, followed by the auxiliary heads.
  Names heads_after(Names heads) const;

  /// Returns `grads`, the gradients for the first `outputs`, followed by the auxiliary heads'
  /// gradients of `scale` × Σ weight × loss. A sample without a target has no loss.
  std::span<const ConstMatrix> append_grads(std::span<const ConstMatrix> grads, const Chunk& chunk,
                                            std::span<const ConstMatrix> outputs,
                                            const Batch& batch, double scale);
  std::span<const ConstMatrix> append_grads(std::span<const ConstMatrix> grads, const Chunk& chunk,
                                            std::span<const ConstMatrix> outputs, Minibatch& batch,
                                            double scale);

 private:
  struct Task {
    const AuxiliaryTask& options;
    std::vector<Range> segments;
    Range info;  // In an observation's row.
    Recorder::Metric metric;
  };
  struct Workspace {
    Workspace(const AuxiliaryOptions& options, const Spaces& spaces);

    std::vector<std::optional<InputEncoder>> encoders;  // For the targets in observations.
    std::vector<MatrixBuffer> grads;
    std::vector<ConstMatrix> all_grads;
    MatrixBuffer targets, next_observations;
    std::vector<std::uint8_t> terminated;
  };

  /// A row for each sample, as wide as the head. A row that contains NaN has no target.
  ConstMatrix targets_of(std::size_t index, const Batch& batch, Workspace& workspace) const;
  /// Writes the gradient of one sample's loss, and returns that loss.
  static double loss_of(const Task& task, std::span<const float> output,
                        std::span<const float> target, std::span<float> grads);

  Sync& sync_;
  std::vector<Task> tasks_;
  PerThread<Workspace> workspaces_;
};

}  // namespace rltrain
