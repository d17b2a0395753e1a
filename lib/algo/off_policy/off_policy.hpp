// The shared parts of the algorithms that learn from a replay buffer.
#pragma once

#include "algo/auxiliary/losses.hpp"
#include "algo/off_policy/actor.hpp"
#include "algo/off_policy/critic_loss.hpp"

namespace rltrain {

class OffPolicyOptions : public AlgorithmOptions {
 public:
  explicit OffPolicyOptions(SamplerKinds samplers = sampler_kinds())
      : samplers_(std::move(samplers)) {}

  void declare_keys(Fields& fields) override;
  double largest_batch(double) const final { return static_cast<double>(batch); }
  std::size_t sequence_length(const Graph& graph) const final;
  std::unique_ptr<Replay> make_replay(const ReplayContext& context) const final;
  std::size_t replay_size() const final { return replay; }
  std::size_t sampler_bytes_per_step() const final;
  bool relabels_goals() const final;
  std::optional<std::size_t> most_updates(const RoundSize& round) const final {
    return round.actors * updates;
  }
  std::int64_t warmup_steps() const final { return warmup; }

  std::size_t batch = 256;
  std::size_t replay = 1'000'000;
  std::int64_t warmup = 100;
  std::size_t updates = 1;
  std::size_t n_steps = 1;
  double tau = 0.005;
  std::optional<std::size_t> bins;  // Unset for a scalar critic.

 protected:
  /// Whether the learner reads the observation after a termination, which no value target does.
  bool reads_terminal_observations = false;

  /// `declare_keys` calls these two, and declares the keys for TD learning in between.
  void declare_batch(Fields& fields);
  void declare_samplers(Fields& fields);
  /// For an algorithm whose critic can be categorical.
  void declare_bins(Fields& fields);

 private:
  SamplerKinds samplers_;
};

/// The critics' loss, predictions and TD targets for one chunk.
struct ValueFit {
  double loss;
  std::span<const ConstMatrix> values;  // One column for each critic.
  std::span<const float> targets;
};

/// Adds each rollout to the replay, and calls `update` with each batch that it then samples.
///
/// A chunk's `items` are always rows of the batch. For a recurrent network they form whole
/// sequences, which `training_inputs` and `next_inputs` describe to the network, so an algorithm
/// need not know.
class OffPolicyLearner : public Learner {
 public:
  OffPolicyLearner(const OffPolicyOptions& options, const LearnerContext& context);

  void learn(const Rollout& rollout, const Preprocessor& preprocessor) final;
  void persist(const Archive& archive) override { archive.scalar("random", random_); }

 protected:
  virtual void update(ReplayBatch& batch) = 0;

  /// Takes an optimizer step for the critics' group, and gives the sampler the TD errors. `fit`
  /// writes a chunk's gradient. Like `minimize`, it throws Failure if a loss is not finite.
  void critic_step(std::size_t group, FunctionRef<ValueFit(const Chunk&)> fit);
  /// Takes an optimizer step for any other group. `loss` writes a chunk's gradient and returns its
  /// loss, which is recorded as `metric`. Returns what the chunks recorded.
  const Recorder& minimize(std::size_t group, Recorder::Metric metric,
                           FunctionRef<double(const Chunk&)> loss);
  /// The mean of a quantity over the batch. `measure` returns its mean over one chunk.
  double batch_mean(FunctionRef<double(const Chunk&)> measure);
  /// Takes an optimizer step for one group, with `gradient()`.
  void optimizer_step(std::size_t group);
  FlatBuffer& gradient() { return chunks_.gradient(); }

  /// Inputs for a pass that is backpropagated. Unlike `next_inputs`, they get dropout.
  NetworkInputs training_inputs(const Chunk& chunk, ConstMatrix actions = {}) const;
  NetworkInputs next_inputs(const Chunk& chunk, ConstMatrix actions = {}) const;
  /// The replayed actions.
  ConstMatrix actions_of(const Chunk& chunk) const {
    return batch_.actions.view().slice(chunk.items);
  }
  /// The chunk's importance weights. Empty if all are 1.
  std::span<const float> weights_of(const Chunk& chunk) const;
  /// reward + discount × next value, given a value for each row of `next_inputs`.
  std::span<const float> td_targets(const Chunk& chunk, std::span<const float> next_values);
  /// The same for any critic. A categorical critic also gets the targets' distributions.
  TdTargets td_targets(const Chunk& chunk, const NextValues& next);
  /// The TD target of each row of the latest `critic_step`.
  std::span<const float> batch_targets() const { return targets_; }
  /// Records a mean over the chunk, so that a whole batch has weight 1.
  void record(const Chunk& chunk, Recorder::Metric metric, double mean) const;
  /// Standard normal noise in the shape of the batch's actions, valid until the next call.
  ConstMatrix draw_noise();

  Sync& sync_;
  Recorder& recorder_;

 private:
  struct AuxiliaryPass {
    std::unique_ptr<Network> network;
    FlatBuffer gradient;
  };

  struct Projection {
    MatrixBuffer logits, targets;
    ReturnDistributions next;
    std::vector<float> offsets, discounts;
  };

  bool every_replay_has_steps();
  void set_up_auxiliary(const LearnerContext& context);
  /// `work` gets chunks whose items are rows, and writes their gradients within `parameters`.
  void for_each_chunk(Range parameters, FunctionRef<void(const Chunk&)> work);
  /// `loss` as in `minimize`.
  void compute_gradient(std::size_t group, Recorder::Metric metric,
                        FunctionRef<double(const Chunk&)> loss);
  void add_auxiliary_gradient(const Chunk& chunk, Range parameters);

  const OffPolicyOptions& options_;
  const Architecture& architecture_;
  Summarizer& summarizer_;
  Recorder::Metric value_loss_, action_value_, gradient_norm_;
  std::int64_t warmup_;
  std::size_t updates_per_round_;
  Replay& replay_;
  bool every_replay_has_steps_ = false;
  Random random_;
  ReplayBatch batch_;
  mutable DeviceCache observations_on_device_, next_observations_on_device_;
  ChunkedGradient chunks_;
  std::vector<std::uint64_t> seeds_;  // For each row's dropout.
  std::vector<float> targets_, td_errors_;
  PerThread<Projection> projections_;
  double support_scale_ = 1;
  std::vector<double> chunk_sums_;
  MatrixBuffer noise_;
  bool has_dropout_;

  AuxiliaryLosses auxiliary_;
  PerThread<AuxiliaryPass> auxiliary_passes_;
  std::vector<bool> has_auxiliary_gradient_;  // For each group.
};

}  // namespace rltrain
