#pragma once

#include <memory>
#include <vector>

#include "base/random.hpp"
#include "config/fields.hpp"
#include "rl/goals.hpp"
#include "rl/replay/buffer.hpp"

namespace rltrain {

/// The base of samplers and hooks, which both observe writes to the buffer.
class ReplayObserver {
 public:
  virtual ~ReplayObserver() = default;

  /// The buffer has written these entries.
  virtual void on_add(const ReplayBuffer& /*buffer*/, std::span<const ReplayIndex> /*written*/) {}
  virtual void persist(const Archive& /*archive*/) {}
};

/// Chooses the transitions of each batch.
class ReplaySampler : public ReplayObserver {
 public:
  /// Sets the batch's indices and weights, and fills it through `ReplayBuffer::gather`.
  virtual void sample(const ReplayBuffer& buffer, const SampleSpec& spec, Random& random,
                      ReplayBatch& batch) = 0;
  /// The learner has found this absolute TD error for each row of the batch.
  virtual void on_td_errors(const ReplayBatch& /*batch*/, std::span<const float> /*errors*/) {}
};

/// Changes a batch after it is sampled and before its TD targets are computed. It may rewrite any
/// column, such as the rewards or the goals.
class BatchHook : public ReplayObserver {
 public:
  virtual void process(const ReplayBuffer& buffer, const SampleSpec& spec, Random& random,
                       ReplayBatch& batch) = 0;
};

struct Replay;

/// What a worker's replay is built from.
struct ReplayContext {
  const Spaces& spaces;
  std::size_t num_envs;
  bool is_recurrent = false;  // Whether the network has recurrent layers.
  Goals* goals = nullptr;
  /// Overrides `algorithm.replay`.
  std::optional<std::size_t> capacity{};
};

/// One kind of sampler or hook. Its keys go in the [algorithm] table of every off-policy algorithm.
class SamplerOptions : public Options {
 public:
  /// `replay` has what the earlier rows of `sampler_kinds` have installed, so kinds can combine. A
  /// kind may wrap or replace the sampler, add a hook, or do nothing if its keys switch it off.
  virtual void install(Replay& replay, const ReplayContext& context) const = 0;

  /// The bytes that it keeps for each entry of the buffer.
  virtual std::size_t bytes_per_step() const { return 0; }
  /// Whether it needs `ReplayContext::goals`.
  virtual bool relabels_goals() const { return false; }
  /// The most steps in a sequence that it samples for a recurrent network.
  virtual std::size_t sequence_length() const { return 1; }
};

using SamplerKinds = std::vector<std::shared_ptr<SamplerOptions>>;

/// The default options of every kind of sampler, innermost first.
SamplerKinds sampler_kinds();
/// Only the samplers that read no reward, for behaviour cloning.
SamplerKinds reward_free_sampler_kinds();

/// Forwards every call to an inner sampler. A subclass overrides the calls that it changes.
class SamplerWrapper : public ReplaySampler {
 public:
  explicit SamplerWrapper(std::unique_ptr<ReplaySampler> inner) : inner_(std::move(inner)) {}

  void sample(const ReplayBuffer& buffer, const SampleSpec& spec, Random& random,
              ReplayBatch& batch) override {
    inner_->sample(buffer, spec, random, batch);
  }
  void on_add(const ReplayBuffer& buffer, std::span<const ReplayIndex> written) override {
    inner_->on_add(buffer, written);
  }
  void on_td_errors(const ReplayBatch& batch, std::span<const float> errors) override {
    inner_->on_td_errors(batch, errors);
  }
  void persist(const Archive& archive) override { inner_->persist(archive); }

 private:
  std::unique_ptr<ReplaySampler> inner_;
};

}  // namespace rltrain
