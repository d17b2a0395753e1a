#include "algo/off_policy/actor.hpp"

#include <algorithm>
#include <cmath>

#include "rl/policy.hpp"
#include "rl/spaces/action_scale.hpp"
#include "rl/spaces/random_action.hpp"

namespace rltrain {
namespace {

class EpsilonGreedy final : public OffPolicyActor {
 public:
  EpsilonGreedy(const ActorContext& context, const std::string& head, const Schedule& epsilon,
                std::int64_t warmup)
      : OffPolicyActor(context, {head}, warmup), epsilon_(epsilon) {}

 private:
  void choose(std::span<const ConstMatrix> outputs, const ActionBatch& batch) override {
    const double epsilon = current(epsilon_, batch);
    for (std::size_t row = 0; row < batch.actions.rows; ++row) {
      if (context_.mode == Mode::sample && batch.randoms[row].uniform() < epsilon) {
        choose_at_random(batch, row);
      } else {
        batch.actions.data[row] =
            static_cast<float>(best_choice(outputs[0].row(row), mask_of(batch, row)));
      }
    }
  }

  Schedule epsilon_;
};

class NoisyActor final : public OffPolicyActor {
 public:
  NoisyActor(const ActorContext& context, const ActionNoise& options, std::int64_t warmup)
      : OffPolicyActor(context, {"policy"}, warmup), options_(options), scale_(context.spaces) {
    noise_.reshape(context.roles.count(), context.spaces.action_width());
  }

  void persist(const Archive& archive) override {
    OffPolicyActor::persist(archive);
    archive.array("noise", noise_.view().flat());
  }

 private:
  void choose(std::span<const ConstMatrix> outputs, const ActionBatch& batch) override {
    simd::kernels().activate(Activation::tanh, outputs[0].data, batch.actions.flat());
    for (std::size_t row = 0; context_.mode == Mode::sample && row < batch.actions.rows; ++row)
      add_noise(batch, row);
    scale_.to_bounds(batch.actions);
  }

  /// An Ornstein-Uhlenbeck process in discrete time, with variance 1 from an episode's first step.
  void add_noise(const ActionBatch& batch, std::size_t row) {
    const double correlation = batch.starts[row] != 0 ? 0 : options_.correlation;
    const auto noise_std = static_cast<float>(current(options_.deviation, batch));
    for (std::size_t i = 0; i < batch.actions.columns; ++i) {
      float& noise = noise_.view().row(row)[i];
      float& action = batch.actions.row(row)[i];
      const double shock = std::sqrt(1 - correlation * correlation) * batch.randoms[row].normal();
      if (batch.active[row] != 0) noise = static_cast<float>(correlation * noise + shock);
      action = std::clamp(action + noise_std * noise, -1.0F, 1.0F);
    }
  }

  ActionNoise options_;
  ActionScale scale_;
  MatrixBuffer noise_;
};

}  // namespace

OffPolicyActor::OffPolicyActor(const ActorContext& context, const Names& heads, std::int64_t warmup)
    : context_(context),
      warmup_(context.is_training ? warmup : 0),
      mask_(context.spaces.row_layout()[Role::action_mask]),
      network_(context, heads) {}

void OffPolicyActor::act(const ParameterView& parameters, const ActionBatch& batch) {
  if (batch.progress.step >= warmup_) return choose(network_.forward(parameters, batch), batch);
  for (std::size_t row = 0; row < batch.actions.rows; ++row) choose_at_random(batch, row);
}

void OffPolicyActor::choose_at_random(const ActionBatch& batch, std::size_t row) const {
  draw_action(context_.spaces, mask_of(batch, row), batch.randoms[row], batch.actions.row(row));
}

std::unique_ptr<Actor> make_epsilon_greedy(const ActorContext& context, const std::string& head,
                                           const Schedule& epsilon, std::int64_t warmup) {
  return std::make_unique<EpsilonGreedy>(context, head, epsilon, warmup);
}

std::unique_ptr<Actor> make_noisy_actor(const ActorContext& context, const ActionNoise& noise,
                                        std::int64_t warmup) {
  return std::make_unique<NoisyActor>(context, noise, warmup);
}

}  // namespace rltrain
