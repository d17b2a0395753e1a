// TD7 (Fujimoto et al., 2023): TD3 on learned embeddings, with loss-adjusted prioritised replay.
//
// The encoder `zs` embeds an observation, and `zsa` learns to predict the next embedding from `zs`
// and the action. The actor and the critics read fixed copies of both encoders from the last target
// update, so that their inputs are stationary. The target networks read copies from the target
// update before that.
#include <algorithm>
#include <cmath>
#include <utility>

#include "algo/off_policy/deterministic_policy.hpp"
#include "net/online_copy.hpp"
#include "net/shorthand/shorthand.hpp"
#include "rl/losses.hpp"

namespace rltrain {
namespace {

constexpr std::size_t encoder_group = 2;

/// The paper's networks, with PyTorch's initial weights.
void add_td7_layers(Shorthand& network, std::size_t embedding) {
  const Value::Member uniform{"init", "uniform"};
  const auto linear = [&](const std::string& name, const std::string& input) {
    return network.add(name, "dense", input, {{"size", embedding}, uniform});
  };
  const auto normalized = [&](const std::string& name, const std::string& input) {
    return network.add(name, "l1_norm", linear(name + "_linear", input));
  };
  const auto concat = [&](const std::string& name, const Value::Array& inputs) {
    return network.add(name, "concat", inputs);
  };
  const auto tower = [&](const std::string& head, const std::string& last) {
    network.add(head, "dense", last, {uniform});
    network.end_tower(head, last);
  };

  const std::string encoded = network.add_hidden("zs", network.add_features("zs_"), {uniform});
  normalized("zs", network.add_memory("zs", encoded));
  linear("zsa", network.add_hidden("zsa", concat("zsa_input", {"zs", "action"}), {uniform}));

  const std::string features = network.add_features();
  const std::string actor_input = concat("policy_input", {normalized("policy_0", features), "zs"});
  tower("policy", network.add_hidden("policy", actor_input, {{"activation", "relu"}, uniform}));
  const std::string pair = concat("q_input", {network.add_privileged(features), "action"});
  for (const std::string& q : critic_heads(2)) {
    const std::string input = concat(q + "_input", {normalized(q + "_0", pair), "zsa", "zs"});
    tower(q, network.add_hidden(q, input, {uniform}));
  }
}

class Td7Options final : public DeterministicPolicyOptions {
 public:
  Td7Options() {
    warmup = 25'000;
    tau = 1;
    reads_terminal_observations = true;
  }

  void declare_keys(Fields& fields) override {
    DeterministicPolicyOptions::declare_keys(fields);
    fields.add("embedding", embedding, "The width of the outputs `zs` and `zsa`").at_least(1);
    fields
        .add("target_every", target_every,
             "Gradient updates between updates of the target networks and the fixed encoders")
        .at_least(1);
    fields.add("huber", huber, "The Huber loss's delta").above(0);
  }

  Capabilities capabilities() const override {
    return {.actions = Capabilities::Actions::bounded_reals,
            .auxiliary_losses = true,
            .target_networks = true,
            .squashes_actions = true,
            .off_policy = true};
  }

  std::optional<ValueReadout> value_readout() const override {
    return lowest_of(critic_heads(2), true);
  }

  std::string_view defaults() const override {
    return R"(
      algorithm = { rollout = 1, priority = 0.4, priority_floor = 1, importance = 0 }
      network = { hidden = [256, 256], activation = "elu" }
      optimizer = { kind = "adam", lr = 3e-4 }
    )";
  }

  NetworkRequest network_request(const Spaces& spaces, bool) const override {
    NetworkRequest request = actor_and_critics({"policy"}, critic_heads(2), spaces);
    request.heads.push_back({.name = "zs", .width = embedding, .gain = 1});
    request.heads.push_back({.name = "zsa", .width = embedding, .gain = 1, .reads_action = true});
    request.lagging = {"zs", "zsa"};
    request.groups.push_back({"encoder", {online_name("zs"), online_name("zsa")}});
    request.add_layers = [width = embedding](Shorthand& network) {
      add_td7_layers(network, width);
    };
    return request;
  }
  std::unique_ptr<Learner> make_learner(const LearnerContext& context) const override;

  std::size_t embedding = 256;
  std::int64_t target_every = 250;
  double huber = 1;
};

class Td7 final : public DeterministicPolicyLearner {
 public:
  Td7(const Td7Options& options, const LearnerContext& context)
      : DeterministicPolicyLearner(options, context, 2),
        options_(options),
        encoder_copies_(online_copies_in(context.architecture.layout())),
        workspaces_(context.threads, context.architecture),
        encoder_loss_(recorder_.declare("encoder_loss")),
        saved_limits_(context.value_limits) {
    if (context.initial_value_limits) {
      seen_ = limits_ = *context.initial_value_limits;
    } else if (context.is_trained) {
      limits_ = {-INFINITY, INFINITY};
    }
  }

  void persist(const Archive& archive) override {
    DeterministicPolicyLearner::persist(archive);
    archive.scalar("seen_targets", seen_);
    archive.scalar("value_limits", limits_);
    archive.scalar("period", period_);
    if (archive.is_loading() && period_ > 0) save_limits();
  }

 private:
  struct Workspace {
    explicit Workspace(const Architecture& architecture)
        : embed(architecture.make_network({online_name("zs")})),
          predict(architecture.make_network({online_name("zsa")})) {}

    std::unique_ptr<Network> embed, predict;
    MatrixBuffer grads;
  };

  void update(ReplayBatch& batch) override {
    prepare(batch);
    minimize(encoder_group, encoder_loss_, [&](const Chunk& chunk) { return encoder_loss(chunk); });
    critic_step(critic_group, [&](const Chunk& chunk) {
      const NextValues next_values = smoothed_next_values(chunk);
      for (float& value : next_values.means) value = std::clamp(value, limits_.low, limits_.high);
      return fit_critics(chunk, next_values, options_.huber);
    });
    const std::int64_t updates = sync_.latest_update();
    follow_targets(updates / options_.target_every);
    if (updates % options_.delay == 0) actor_step();
    if (updates % options_.target_every != 0) return;

    // The lagging encoders are in the critics' group, so their targets move first.
    sync_.polyak_update(critic_group, options_.tau);
    sync_.polyak_update(actor_group, options_.tau);
    sync_.copy_parameters(encoder_copies_);
  }

  /// (zsa(s, a) - zs(s'))², with no gradient through zs(s').
  double encoder_loss(const Chunk& chunk) {
    Workspace& workspace = workspaces_[chunk.thread];
    const ConstMatrix next = workspace.embed->forward(sync_.parameters(), next_inputs(chunk))[0];
    const ConstMatrix predicted = workspace.predict->forward(
        sync_.parameters(), training_inputs(chunk, actions_of(chunk)))[0];
    const Matrix grads = workspace.grads.reshape(next.rows, next.columns);
    const double loss = value_loss({.values = predicted.flat(), .targets = next.flat()},
                                   std::nullopt, grads.flat());
    workspace.predict->backward(std::array<ConstMatrix, 1>{grads}, {.parameters = &chunk.gradient});
    return loss;
  }

  /// Critics with such wide inputs extrapolate wildly. So a next value is clipped to the range of
  /// the TD targets that this worker had seen by the last target update.
  void follow_targets(std::int64_t period) {
    const auto [low, high] = std::ranges::minmax(batch_targets());
    seen_ = {std::min(seen_.low, low), std::max(seen_.high, high)};
    if (std::exchange(period_, period) == period) return;
    limits_ = seen_;
    save_limits();
  }

  void save_limits() const {
    if (saved_limits_ != nullptr) *saved_limits_ = limits_;
  }

  const Td7Options& options_;
  std::vector<ParameterCopy> encoder_copies_;
  PerThread<Workspace> workspaces_;
  Recorder::Metric encoder_loss_;
  std::optional<ValueLimits>* saved_limits_;
  ValueLimits seen_{INFINITY, -INFINITY}, limits_{0, 0};
  std::int64_t period_ = 0;  // The target updates so far.
};

std::unique_ptr<Learner> Td7Options::make_learner(const LearnerContext& context) const {
  return std::make_unique<Td7>(*this, context);
}

}  // namespace

Kind td7_kind() {
  return kind_of<Td7Options>(
      "td7", "TD3 on learned embeddings, with priorities: more return for each step");
}

}  // namespace rltrain
