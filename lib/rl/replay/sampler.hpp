#pragma once

#include <memory>
#include <vector>

#include "base/random.hpp"
#include "config/fields.hpp"
#include "rl/goals.hpp"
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

/// What a worker's replay is for.
struct ReplayContext {
  const Spaces& spaces;
  std::size_t num_envs;
  bool has_memory = false;  // Whether the network has.
  Goals* goals = nullptr;
  /// In place of `algorithm.replay`.
  std::optional<std::size_t> capacity{};
};

/// One kind of sampler. Its keys stand in the [algorithm] table of every off-policy algorithm.
class SamplerOptions : public Options {
 public:
  /// `inner` is what the earlier rows of `sampler_kinds` have built, so that kinds can combine. A
  /// kind may wrap or replace it, and returns it unchanged if its keys leave it switched off.
  virtual std::unique_ptr<ReplaySampler> build(std::unique_ptr<ReplaySampler> inner,
                                               ReplayBuffer& buffer,
                                               const ReplayContext& context) const = 0;

  /// What it keeps for each entry of the buffer.
  virtual std::size_t bytes_per_step() const { return 0; }
  /// Whether it needs `ReplayContext::goals`.
  virtual bool relabels_goals() const { return false; }
  /// The most steps in each of the sequences that it samples for a network with memory.
  virtual std::size_t sequence_length() const { return 1; }
};

using SamplerKinds = std::vector<std::shared_ptr<SamplerOptions>>;

/// The default options of every kind of sampler, innermost first.
SamplerKinds sampler_kinds();
/// Only those that read no reward, for learning without one.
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
