// Twin delayed deep deterministic policy gradient (Fujimoto et al., 2018).
#include "algo/off_policy/deterministic_policy.hpp"

namespace rltrain {
namespace {

class Td3Options final : public DeterministicPolicyOptions {
 public:
  void declare_keys(Fields& fields) override {
    DeterministicPolicyOptions::declare_keys(fields);
    declare_bins(fields);
  }

  Capabilities capabilities() const override {
    return {.actions = Capabilities::Actions::bounded_reals,
            .memory = true,
            .auxiliary_losses = true,
            .target_networks = true,
            .squashes_actions = true,
            .off_policy = true,
            .categorical_critic = bins.has_value()};
  }

  std::optional<ValueReadout> value_readout() const override {
    return lowest_of(critic_values(2, bins), true);
  }

  std::string_view defaults() const override {
    return R"(
      algorithm.rollout = 1
      network = { hidden = [400, 300], activation = "relu" }
      optimizer = { kind = "adam", lr = 1e-3 }
    )";
  }

  NetworkRequest network_request(const Spaces& spaces, bool) const override {
    return actor_and_critics({"policy"}, critic_heads(2), spaces, bins);
  }
  std::unique_ptr<Learner> make_learner(const LearnerContext& context) const override;
};

class Td3 final : public DeterministicPolicyLearner {
 public:
  Td3(const Td3Options& options, const LearnerContext& context)
      : DeterministicPolicyLearner(options, context, 1), options_(options) {}

 private:
  void update(ReplayBatch& batch) override {
    prepare(batch);
    critic_step(critic_group, [&](const Chunk& chunk) {
      return fit_critics(chunk, smoothed_next_values(chunk));
    });
    if (sync_.latest_update() % options_.delay != 0) return;
    actor_step();
    sync_.polyak_update(critic_group, options_.tau);
    sync_.polyak_update(actor_group, options_.tau);
  }

  const Td3Options& options_;
};

std::unique_ptr<Learner> Td3Options::make_learner(const LearnerContext& context) const {
  return std::make_unique<Td3>(*this, context);
}

}  // namespace

Kind td3_kind() {
  return kind_of<Td3Options>(
      "td3", "Twin delayed deterministic policy gradient, for bounded real actions");
}

}  // namespace rltrain
