// What TD3 and TD7 share: a deterministic actor, tanh of the head "policy", that is trained by the
// deterministic policy gradient.
#pragma once

#include "algo/off_policy/critic_ensemble.hpp"
#include "rl/spaces/action_scale.hpp"

namespace rltrain {

class DeterministicPolicyOptions : public OffPolicyOptions {
 public:
  void declare_keys(Fields& fields) override;
  std::unique_ptr<Actor> make_actor(const ActorContext& context) const final {
    return make_noisy_actor(context, noise, warmup);
  }

  std::int64_t delay = 2;
  ActionNoise noise{.deviation = {0.1}};
  double target_noise = 0.2;
  double target_noise_clip = 0.5;
  std::optional<double> cloning;
};

class DeterministicPolicyLearner : public OffPolicyLearner {
 protected:
  /// The actor maximises the mean Q of the first `followed` of the two critics.
  DeterministicPolicyLearner(const DeterministicPolicyOptions& options,
                             const LearnerContext& context, std::size_t followed);

  /// Call this first in an update: it scales the batch's actions to [-1, 1], and draws noise.
  void prepare(ReplayBatch& batch);
  /// Target policy smoothing: min Q_target(s', π_target(s') + clipped noise).
  NextValues smoothed_next_values(const Chunk& chunk);
  /// Fits both critics to the TD targets that `next_values` give.
  ValueFit fit_critics(const Chunk& chunk, const NextValues& next_values,
                       std::optional<double> huber = std::nullopt);
  /// Minimises  -Q(s, π(s)).  With `cloning` = α that is TD3+BC (Fujimoto and Gu, 2021):
  ///     -Q(s, π(s)) × α / mean |Q(s, π(s))| + (π(s) - a)².
  void actor_step();

 private:
  struct Workspace {
    Workspace(const Architecture& architecture, std::size_t followed,
              std::optional<std::size_t> bins);
    Matrix squashed(ConstMatrix outputs);

    std::unique_ptr<Network> actor, target_actor;
    CriticEnsemble critics, target_critics, followed_critics;
    MatrixBuffer actions;
    std::vector<float> cloning_grads;
  };

  /// π(s) for the chunk's rows, in [-1, 1].
  Matrix policy_actions(const Chunk& chunk);
  double actor_loss(const Chunk& chunk, float q_weight);

  const DeterministicPolicyOptions& options_;
  ActionScale scale_;
  PerThread<Workspace> workspaces_;
  Recorder::Metric policy_loss_, cloning_loss_{};
  ConstMatrix noise_;
};

}  // namespace rltrain
