// The shared parts of the algorithms that learn action values from a replay buffer.
#pragma once

#include "algo/actor_network.hpp"
#include "algo/chunked_gradient.hpp"

namespace rltrain {

class OffPolicyOptions : public AlgorithmOptions {
 public:
  void declare_keys(Fields& fields) override;
  double largest_batch(double) const final { return static_cast<double>(batch); }
  std::unique_ptr<Replay> make_replay(const Spaces& spaces, std::size_t num_envs) const final;
  std::size_t replay_size() const final { return replay; }
  std::int64_t warmup_steps() const final { return warmup; }

  std::size_t batch = 256;
  std::size_t replay = 1'000'000;
  std::int64_t warmup = 100;
  std::size_t updates = 1;
  std::size_t n_steps = 1;
  double tau = 0.005;

 private:
  std::vector<std::shared_ptr<SamplerOptions>> samplers_ = sampler_kinds();
};

/// Acts at random during the warm-up, and afterwards through `choose`.
class OffPolicyActor : public Actor {
 public:
  OffPolicyActor(const OffPolicyOptions& options, const ActorContext& context, const Names& heads);

  void act(const ParameterView& parameters, const ActionBatch& batch) final;
  void persist(const Archive& archive) override { network_.persist(archive); }

 protected:
  /// Writes the batch's actions, given the network's output for each of `heads`.
  virtual void choose(std::span<const ConstMatrix> outputs, const ActionBatch& batch) = 0;

  std::span<const float> mask_of(const ActionBatch& batch, std::size_t row) const {
    return mask_.of(batch.observations.row(row));
  }
  void choose_at_random(const ActionBatch& batch, std::size_t row) const;

  const ActorContext context_;

 private:
  std::int64_t warmup_;
  Range mask_;
  ActorNetwork network_;
};

/// How well some critics predicted the TD targets of a chunk.
struct ValueFit {
  double loss;
  std::span<const ConstMatrix> values;  // One column for each critic.
  std::span<const float> targets;
};

/// Adds each rollout to the replay, and calls `update` with each batch that it then samples.
class OffPolicyLearner : public Learner {
 public:
  OffPolicyLearner(const OffPolicyOptions& options, const LearnerContext& context);

  void learn(const Rollout& rollout, const Preprocessor& preprocessor) final;
  void persist(const Archive& archive) override { archive.scalar("random", random_); }

 protected:
  virtual void update(ReplayBatch& batch) = 0;

  /// Steps the critics' group, and tells the sampler of the TD errors. `fit` writes a chunk's
  /// gradient. Throws Failure if a loss is not finite, as does `actor_step`.
  void critic_step(std::size_t group, FunctionRef<ValueFit(const Chunk&)> fit);
  /// `loss` writes a chunk's gradient and returns its loss, which is recorded as `metric`. Returns
  /// what the chunks recorded.
  const Recorder& actor_step(std::size_t group, Recorder::Metric metric,
                             FunctionRef<double(const Chunk&)> loss);
  /// Steps a group with `gradient()`, and returns the gradient's norm.
  double optimizer_step(std::size_t group);
  std::span<float> gradient() { return chunks_.gradient(); }

  /// Inputs for a pass whose gradient is wanted. Unlike those for a target, they get dropout.
  NetworkInputs training_inputs(const Chunk& chunk, ConstMatrix actions = {}) const;
  /// The chunk's importance weights. Empty if all are 1.
  std::span<const float> weights_of(const Chunk& chunk) const;
  /// reward + discount × next value, for each row of the chunk.
  std::span<const float> td_targets(const Chunk& chunk, std::span<const float> next_values);
  /// Records a mean over the chunk, so that a whole batch has weight 1.
  void record(const Chunk& chunk, Recorder::Metric metric, double mean) const;
  /// Standard normal numbers for each of the batch's actions, valid until the next call.
  ConstMatrix draw_noise();

  Sync& sync_;
  Recorder& recorder_;

 private:
  /// `loss` as in `actor_step`.
  void compute_gradient(std::size_t group, Recorder::Metric metric,
                        FunctionRef<double(const Chunk&)> loss);

  const OffPolicyOptions& options_;
  const ParameterLayout& layout_;
  Summarizer& summarizer_;
  Recorder::Metric value_loss_, action_value_, gradient_norm_;
  Replay& replay_;
  Random random_;
  ReplayBatch batch_;
  ChunkedGradient chunks_;
  std::vector<std::uint64_t> seeds_;  // For each row's dropout.
  std::vector<float> targets_, td_errors_;
  MatrixBuffer noise_;
};

}  // namespace rltrain
