#pragma once

#include <memory>
#include <vector>

#include "algo/sequence_builder.hpp"
#include "rl/policy.hpp"

namespace rltrain {

/// The policy's distribution for the algorithm's own minibatch, and the gradients that its backward
/// pass will start from.
struct PolicyBatch {
  const Policy& policy;
  const Minibatch& minibatch;
  Matrix output_grads;
  std::span<float> log_std_grads;
};

/// A loss beside the algorithm's own, with its own weight and metrics. An update descends the mean
/// over all of its samples, so a loss multiplies its sum by `scale`, which is 1 / their number.
class ExtraLoss {
 public:
  virtual ~ExtraLoss() = default;

  /// Its own samples, if it has any. The algorithm fills them from each rollout, and selects a
  /// minibatch of them for each update.
  virtual SampleSet* samples() { return nullptr; }
  /// For a loss on the policy's outputs, which then shares the algorithm's backward pass.
  virtual void add_output_grads(const PolicyBatch& /*batch*/, double /*scale*/) {}
  /// For a loss that runs the network itself. `gradient` mirrors the parameters.
  virtual void add_gradient(double /*scale*/, std::span<float> /*gradient*/) {}
  virtual void persist(const Archive& /*archive*/) {}
};

using ExtraLosses = std::vector<std::unique_ptr<ExtraLoss>>;

}  // namespace rltrain
