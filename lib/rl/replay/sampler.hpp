#pragma once

#include <memory>
#include <vector>

#include "base/random.hpp"
#include "config/fields.hpp"
#include "rl/replay/buffer.hpp"

namespace rltrain {

/// Chooses the transitions of each batch.
class ReplaySampler {
 public:
  virtual ~ReplaySampler() = default;

  /// Sets the batch's indices and weights, and fills it through `ReplayBuffer::gather`.
  virtual void sample(const ReplayBuffer& buffer, const SampleSpec& spec, Random& random,
                      ReplayBatch& batch) = 0;
  /// The buffer has written these entries.
  virtual void on_add(const ReplayBuffer& /*buffer*/, std::span<const ReplayIndex> /*written*/) {}
  /// The learner has found this absolute TD error for each row of the batch.
  virtual void on_td_errors(const ReplayBatch& /*batch*/, std::span<const float> /*errors*/) {}
  virtual void persist(const Archive& /*archive*/) {}
};

/// One kind of sampler. Its keys stand in the [algorithm] table of every off-policy algorithm.
class SamplerOptions : public Options {
 public:
  /// `inner` is what the earlier rows of `sampler_kinds` have built, so that kinds can combine. A
  /// kind may wrap or replace it, and returns it unchanged if its keys leave it switched off.
  virtual std::unique_ptr<ReplaySampler> build(std::unique_ptr<ReplaySampler> inner,
                                               const ReplayBuffer& buffer) const = 0;
};

/// The default options of every kind of sampler, innermost first.
std::vector<std::shared_ptr<SamplerOptions>> sampler_kinds();

}  // namespace rltrain
