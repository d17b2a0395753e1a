#pragma once

#include <memory>
#include <vector>

#include "algo/chunked_gradient.hpp"
#include "algo/sequence_builder.hpp"
#include "rl/policy.hpp"

namespace rltrain {

/// The policy's distribution for the algorithm's own samples in a chunk, and the gradients that its
/// backward pass will start from.
struct PolicyBatch {
  const Policy& policy;
  const Minibatch& minibatch;
  Matrix output_grads;
  std::span<float> log_std_grads;
};

/// An additional loss, with its own weight and metrics. A chunk's loss is the mean over all its
/// samples, so each loss multiplies its sum by `scale` = 1 / the chunk's sample count. Several
/// threads call this object at once, each with its own chunk.
class ExtraLoss {
 public:
  virtual ~ExtraLoss() = default;

  /// The loss's own samples, or null. The algorithm builds them from each rollout, and puts some in
  /// each minibatch.
  virtual SequenceBuilder* sequences() { return nullptr; }
  /// For a loss on the policy's outputs, which then shares the algorithm's backward pass.
  virtual void add_output_grads(const Chunk&, const PolicyBatch&, double /*scale*/) {}
  /// For a loss with its own samples. `batch` holds the chunk's share of them.
  virtual void add_gradient(const Chunk&, const Minibatch& /*batch*/, double /*scale*/) {}
  virtual void persist(const Archive& /*archive*/) {}
};

using ExtraLosses = std::vector<std::unique_ptr<ExtraLoss>>;

}  // namespace rltrain
