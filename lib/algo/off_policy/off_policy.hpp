// What the algorithms that learn action values from a replay have in common.
#pragma once

#include "algo/actor_network.hpp"
#include "algo/algorithm.hpp"
#include "rl/replay.hpp"

namespace rltrain {

class OffPolicyOptions : public AlgorithmOptions {
 public:
  void declare_keys(Fields& fields) override;
  double largest_batch(double) const final { return static_cast<double>(batch); }
  std::size_t replay_size() const final { return replay; }
  std::int64_t idle_steps() const final { return warmup; }

  std::size_t batch = 256;
  std::size_t replay = 1'000'000;
  std::int64_t warmup = 100;
  std::size_t updates = 1;
  std::size_t n_steps = 1;
  double tau = 0.005;

 protected:
  /// Throws KeyError: this algorithm cannot act in `spaces`, for `reason`.
  [[noreturn]] void refuse(const Spaces& spaces, std::string_view reason, std::string remedy) const;
};

/// Acts at random through the warm-up, and then as `choose` says.
class OffPolicyActor : public Actor {
 public:
  OffPolicyActor(const OffPolicyOptions& options, const ActorContext& context, const Names& heads);

  void act(const ParameterView& parameters, const ActionBatch& batch) final;
  void persist(const Archive& archive) override { network_.persist(archive); }

 protected:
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

/// Keeps the replay, and calls `update` with each batch that it draws.
class OffPolicyLearner : public Learner {
 public:
  OffPolicyLearner(const OffPolicyOptions& options, const LearnerContext& context);

  void learn(const Rollout& rollout, const Preprocessor& preprocessor) final;
  void persist(const Archive& archive) final;

 protected:
  virtual void update(Transitions& batch) = 0;

  /// For a network whose gradient is wanted, with dropout if it has any.
  NetworkInputs learning_inputs(ConstMatrix observations, ConstMatrix actions = {}) const {
    return {observations, actions, seeds_};
  }
  /// Steps a group with `gradient_`, and returns its norm. Throws Failure if `loss` is not finite.
  double optimizer_step(std::size_t group, double loss);
  /// The same for action values, which it also records.
  void descend_values(std::size_t group, double loss, std::span<const float> values);
  /// Standard normal, until the next call.
  Matrix draw_noise(std::size_t rows, std::size_t columns);

  Sync& sync_;
  Recorder& recorder_;
  Floats gradient_;

 private:
  const OffPolicyOptions& options_;
  Summarizer& summarizer_;
  Recorder::Metric value_loss_, action_value_, gradient_norm_;
  Replay replay_;
  Random random_;
  Transitions batch_;
  std::vector<std::uint64_t> seeds_;
  MatrixBuffer noise_;
};

}  // namespace rltrain
