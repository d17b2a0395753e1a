// Actors that explore by a fixed rule, such as ε-greedy, instead of sampling a learned policy.
#pragma once

#include "algo/actor_network.hpp"

namespace rltrain {

/// Acts at random during training's first `warmup` steps, and afterwards through `choose`.
class OffPolicyActor : public Actor {
 public:
  OffPolicyActor(const ActorContext& context, const Names& heads, std::int64_t warmup);

  void act(const ParameterView& parameters, const ActionBatch& batch) final;
  void persist(const Archive& archive) override { network_.persist(archive); }
  Matrix states() final { return network_.states(); }

 protected:
  /// Writes the batch's actions, given the network's output for each of `heads`.
  virtual void choose(std::span<const ConstMatrix> outputs, const ActionBatch& batch) = 0;

  std::span<const float> mask_of(const ActionBatch& batch, std::size_t row) const {
    return mask_.of(batch.observations.row(row));
  }
  void choose_at_random(const ActionBatch& batch, std::size_t row) const;
  /// The schedule's current value, or outside training its final value.
  double current(const Schedule& schedule, const ActionBatch& batch) const {
    return context_.is_training ? schedule.at(batch.progress) : schedule.last();
  }

  const ActorContext context_;

 private:
  std::int64_t warmup_;
  Range mask_;
  ActorNetwork network_;
};

/// ε-greedy: takes the allowed action that `head` scores highest, or with probability `epsilon` a
/// random allowed action.
std::unique_ptr<Actor> make_epsilon_greedy(const ActorContext& context, const std::string& head,
                                           const Schedule& epsilon, std::int64_t warmup = 0);

/// Gaussian exploration noise, on actions scaled to [-1, 1].
struct ActionNoise {
  Schedule deviation{0};
  double correlation = 0;  // Between consecutive steps' noise.
};

/// Takes tanh of the head "policy", and adds noise.
std::unique_ptr<Actor> make_noisy_actor(const ActorContext& context, const ActionNoise& noise,
                                        std::int64_t warmup = 0);

}  // namespace rltrain
