// Proximal policy optimisation (Schulman et al., 2017).
#include <algorithm>
#include <array>

#include "algo/on_policy/adaptive_rate.hpp"
#include "algo/on_policy/epochs.hpp"
#include "algo/on_policy/learner.hpp"
#include "rl/losses.hpp"

namespace rltrain {
namespace {

class PpoOptions final : public OnPolicyOptions {
 public:
  PpoOptions() {
    lambda = 0.95;
    normalize_advantages = true;
  }

  void declare_keys(Fields& fields) override {
    OnPolicyOptions::declare_keys(fields);
    epochs.declare(fields);
    fields.add("clip", clip, "Limit on the probability ratio's distance from 1").at_least(0);
    fields
        .add("value_clip", value_clip,
             "Value clipping: limit on a value's distance from its estimate before the updates")
        .at_least(0);
    fields
        .add("target_kl", target_kl,
             "A round's updates stop at the first minibatch whose KL is above this")
        .above(0);
    fields
        .add("adaptive_lr", adaptive_lr,
             "Scale the learning rate after each round, so that approx_kl stays near this")
        .above(0);
  }

  std::string_view defaults() const override {
    return R"(
      algorithm.rollout = 2048
      network.hidden = [64, 64]
      optimizer = { kind = "adam", lr = 3e-4, epsilon = 1e-5, clip_norm = 0.5 }
    )";
  }

  std::optional<std::size_t> most_updates(const RoundSize& round) const override {
    return epochs.most_updates(round);
  }
  double largest_batch(double samples) const override {
    return std::min(samples, static_cast<double>(epochs.minibatch));
  }
  std::unique_ptr<Learner> make_learner(const LearnerContext& context) const override;

  EpochOptions epochs{.count = 10, .minibatch = 64};
  Schedule clip{0.2};
  std::optional<Schedule> value_clip;
  std::optional<double> target_kl, adaptive_lr;
};

class Ppo final : public OnPolicyLearner {
 public:
  Ppo(const PpoOptions& options, const LearnerContext& context)
      : OnPolicyLearner(options, context),
        options_(options),
        sync_(context.sync),
        kl_(context.recorder.declare("approx_kl")),
        clip_fraction_(context.recorder.declare("clip_fraction")),
        epochs_(options.epochs, context) {
    if (options.adaptive_lr) rate_.emplace(*options.adaptive_lr, context);
  }

  void persist(const Archive& archive) override {
    OnPolicyLearner::persist(archive);
    epochs_.persist(archive);
    if (rate_) rate_->persist(archive);
  }

 private:
  void update_from_samples() override {
    estimator_.estimate();
    epochs_.run(loss_.sequence_count(), loss_.longest_sequence(),
                [this](std::span<const std::size_t> sequences) { return update(sequences); });
    if (rate_) rate_->end_round();
  }

  /// Returns false, and does not update, if the KL divergence has passed `target_kl`. The KL is
  /// averaged over all workers, so that they stop together.
  bool update(std::span<const std::size_t> sequences) {
    const Recorder& metrics = loss_.compute_gradient(
        sequences, [this](const Outputs& outputs) { return losses(outputs); });
    if (rate_) rate_->observe(metrics.sum(kl_), metrics.weight(kl_));
    if (options_.target_kl) {
      std::array totals{metrics.sum(kl_), metrics.weight(kl_)};
      sync_.sum(totals);
      if (totals[0] > *options_.target_kl * totals[1]) return false;
    }
    loss_.optimizer_step();
    return true;
  }

  Losses losses(const Outputs& outputs) const {
    Minibatch& batch = outputs.batch;
    const Progress progress = sync_.progress();
    // V-trace's advantages already correct from the behaviour policy to the policy at the start of
    // this round, so the ratio is clipped relative to the latter (Hilton et al., 2022).
    const std::span<const float> old_log_probabilities =
        options_.vtrace == true ? std::span<const float>(estimator_.log_probabilities)
                                : sequences_.samples.log_probabilities;
    const Surrogate surrogate =
        clipped_surrogate_loss({.log_probabilities = outputs.log_probabilities,
                                .advantages = batch.pick(estimator_.advantages),
                                .old_log_probabilities = batch.pick(old_log_probabilities)},
                               options_.clip.at(progress), outputs.policy_grads);
    outputs.recorder.record(kl_, surrogate.kl, static_cast<double>(batch.size()));
    outputs.recorder.record(clip_fraction_, surrogate.clip_fraction,
                            static_cast<double>(batch.size()));

    ValueSamples values{.values = outputs.values, .targets = batch.pick(estimator_.returns)};
    std::optional<double> value_clip;
    if (options_.value_clip) {
      value_clip = options_.value_clip->at(progress);
      values.old_values = batch.pick(estimator_.values);
    }
    return {.policy = surrogate.loss, .value = value_loss(values, value_clip, outputs.value_grads)};
  }

  const PpoOptions& options_;
  Sync& sync_;
  Recorder::Metric kl_, clip_fraction_;
  Epochs epochs_;
  std::optional<AdaptiveRate> rate_;
};

std::unique_ptr<Learner> PpoOptions::make_learner(const LearnerContext& context) const {
  return std::make_unique<Ppo>(*this, context);
}

}  // namespace

Kind ppo_kind() {
  return kind_of<PpoOptions>("ppo",
                             "Proximal policy optimisation: several epochs of minibatches a round");
}

}  // namespace rltrain
