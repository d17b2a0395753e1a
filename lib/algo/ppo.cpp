// Proximal policy optimisation (Schulman et al., 2017).
//
// Workers may hold different numbers of samples. They agree on a number of minibatches, and each
// splits its own samples into that many, so every sample is used once an epoch and all workers make
// the same number of updates. Early stopping uses the KL over all workers for the same reason.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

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
    fields.add("epochs", epochs, "Passes over each rollout").at_least(1);
    fields.add("minibatch", minibatch, "The most samples in an update, on average over workers")
        .at_least(1);
    fields.add("clip", clip, "Limit on the probability ratio's distance from 1").at_least(0);
    fields.add("value_clip", value_clip, "Limit on a value's distance from the rollout's")
        .at_least(0);
    fields
        .add("target_kl", target_kl,
             "A round's updates stop at the first minibatch whose KL is above this")
        .above(0);
  }

  std::string_view defaults() const override {
    return R"(
      algorithm.rollout = 2048
      network.hidden = [64, 64]
      optimizer = { kind = "adam", lr = 3e-4, epsilon = 1e-5, clip_norm = 0.5 }
    )";
  }

  double largest_batch(double samples) const override {
    return std::min(samples, static_cast<double>(minibatch));
  }
  std::unique_ptr<Learner> make_learner(const LearnerContext& context) const override;

  std::size_t epochs = 10;
  std::size_t minibatch = 64;
  Schedule clip{0.2};
  std::optional<Schedule> value_clip;
  std::optional<double> target_kl;
};

class Ppo final : public OnPolicyLearner {
 public:
  Ppo(const PpoOptions& options, const LearnerContext& context)
      : OnPolicyLearner(options, context),
        options_(options),
        sync_(context.sync),
        kl_(context.recorder.declare("approx_kl")),
        clip_fraction_(context.recorder.declare("clip_fraction")),
        random_(context.seed) {}

  void persist(const Archive& archive) override {
    OnPolicyLearner::persist(archive);
    archive.scalar("random", random_);
  }

 private:
  void update_from_samples() override {
    estimator_.estimate();

    order_.resize(loss_.sequence_count());
    const std::size_t minibatches = agree_on_minibatches();
    std::iota(order_.begin(), order_.end(), 0);
    for (std::size_t epoch = 0; epoch < options_.epochs; ++epoch) {
      random_.shuffle(order_);
      for (std::size_t i = 0; i < minibatches; ++i) {
        if (!update(Range{0, order_.size()}.part(i, minibatches).of(order_))) return;
      }
    }
  }

  /// The number of minibatches in an epoch. It never exceeds the largest worker's number of
  /// sequences, so some worker has samples in each.
  std::size_t agree_on_minibatches() {
    std::array totals{static_cast<double>(order_.size()),
                      static_cast<double>(
                          std::max<std::size_t>(options_.minibatch / loss_.longest_sequence(), 1))};
    sync_.sum(totals);
    return static_cast<std::size_t>(std::ceil(totals[0] / totals[1]));
  }

  /// Returns false, and does not update, if the KL divergence has passed `target_kl`.
  bool update(std::span<const std::size_t> sequences) {
    const Recorder& metrics = loss_.compute_gradient(
        sequences, [this](const Outputs& outputs) { return losses(outputs); });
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
    const Surrogate surrogate = clipped_surrogate_loss(
        {.log_probabilities = outputs.log_probabilities,
         .advantages = batch.pick(estimator_.advantages),
         .old_log_probabilities = batch.pick(sequences_.samples.log_probabilities)},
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
  Random random_;
  std::vector<std::size_t> order_;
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
