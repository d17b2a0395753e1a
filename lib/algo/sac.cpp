// Soft actor-critic (Haarnoja et al., 2018), with its temperature learned or fixed.
#include <cmath>
#include <numbers>
#include <numeric>

#include "algo/off_policy/critic_ensemble.hpp"
#include "config/key_error.hpp"
#include "rl/spaces/action_scale.hpp"
#include "rl/squashed_gaussian.hpp"

namespace rltrain {
namespace {

constexpr std::size_t temperature_group = 2;
constexpr const char* log_temperature = "log_temperature";

Names actor_heads() { return {"policy", "log_std"}; }

class SacOptions final : public OffPolicyOptions {
 public:
  void declare_keys(Fields& fields) override {
    OffPolicyOptions::declare_keys(fields);
    declare_bins(fields);
    fields.add("delay", delay, "The policy delay: critic updates for each actor update")
        .at_least(1);
    fields
        .add("temperature", temperature,
             "The entropy coefficient alpha, or its initial value if it is learned")
        .at_least(0);
    fields.add("learn_temperature", learn_temperature,
               "Tune the temperature so that the entropy approaches target_entropy");
    fields.add("target_entropy", target_entropy,
               "The target entropy, for actions scaled to [-1, 1]; unset: -(action dimensions)");
    fields
        .add("target_std", target_std,
             "In place of target_entropy: the entropy of a Gaussian with this standard deviation "
             "in each dimension")
        .above(0)
        .at_most(0.48);  // No distribution on [-1, 1] has more entropy than that.
    fields
        .add("hold_noise", hold_noise,
             "Exploration keeps each draw of noise for n steps, with a chance in proportion to "
             "1 / n^2, and n at most this; unset: 1")
        .at_least(1)
        .at_most(1000);
  }

  void validate(const std::string& path) const override {
    if (target_entropy && target_std) {
      throw KeyError(join_key(path, "target_entropy"),
                     "'target_entropy' and 'target_std' cannot both be set",
                     "remove one, or add unset = [\"algorithm.target_std\"]");
    }
    if (!learn_temperature || temperature > 0) return;
    throw KeyError(join_key(path, "temperature"), "a learned temperature cannot start at 0",
                   "set learn_temperature = false to keep it there");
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
      network = { hidden = [256, 256], activation = "relu" }
      optimizer = { kind = "adam", lr = 3e-4 }
    )";
  }

  // Scaled rewards are about a hundredth in size, and the entropy bonus must fit the support too.
  std::string_view categorical_defaults() const override { return "algorithm.temperature = 0.01"; }

  NetworkRequest network_request(const Spaces& spaces, bool) const override {
    NetworkRequest request = actor_and_critics(actor_heads(), critic_heads(2), spaces, bins);
    if (learn_temperature)
      request.groups.push_back(
          {"temperature", {}, {{log_temperature, 1, static_cast<float>(std::log(temperature))}}});
    return request;
  }

  std::unique_ptr<Actor> make_actor(const ActorContext& context) const override;
  std::unique_ptr<Learner> make_learner(const LearnerContext& context) const override;

  double target_entropy_for(std::size_t dimensions) const {
    constexpr double two_pi_e = 2 * std::numbers::pi * std::numbers::e;
    const double each = target_std ? std::log(*target_std * std::sqrt(two_pi_e)) : -1;
    return target_entropy.value_or(each * static_cast<double>(dimensions));
  }

  std::int64_t delay = 1;
  double temperature = 1;
  bool learn_temperature = true;
  std::optional<double> target_entropy, target_std;
  std::optional<std::int64_t> hold_noise;
};

class SquashedActor final : public OffPolicyActor {
 public:
  SquashedActor(const SacOptions& options, const ActorContext& context)
      : OffPolicyActor(context, actor_heads(), options.warmup),
        scale_(context.spaces),
        longest_hold_(context.is_training ? options.hold_noise.value_or(1) : 1),
        steps_left_(longest_hold_ > 1 ? context.roles.count() : 0) {
    noise_.reshape(steps_left_.size(), context.spaces.action_width());
  }

  void persist(const Archive& archive) override {
    OffPolicyActor::persist(archive);
    if (steps_left_.empty() || (archive.is_loading() && !archive.contains("held_noise"))) return;
    archive.array("held_noise", noise_.view().flat());
    archive.array("held_steps", steps_left_);
  }

 private:
  void choose(std::span<const ConstMatrix> outputs, const ActionBatch& batch) override {
    const Matrix noise = noise_.reshape(batch.actions.rows, batch.actions.columns);
    for (std::size_t row = 0; context_.mode == Mode::sample && row < noise.rows; ++row) {
      if (keeps_noise(batch, row)) continue;
      for (float& value : noise.row(row)) value = static_cast<float>(batch.randoms[row].normal());
    }
    policy_.sample(outputs[0], outputs[1], noise);
    std::ranges::copy(policy_.actions().flat(), batch.actions.data);
    scale_.to_bounds(batch.actions);
  }

  /// Counts a step of the row's hold, and draws the next hold's length when that ends.
  bool keeps_noise(const ActionBatch& batch, std::size_t row) {
    if (steps_left_.empty()) return false;
    std::int64_t& left = steps_left_[row];
    if (batch.active[row] == 0 || (batch.starts[row] == 0 && --left > 0)) return true;
    const auto weight = [](std::int64_t steps) { return 1 / static_cast<double>(steps * steps); };
    double total = 0;
    for (std::int64_t steps = 1; steps <= longest_hold_; ++steps) total += weight(steps);
    double draw = total * batch.randoms[row].uniform();
    for (left = 1; left < longest_hold_ && draw >= weight(left); ++left) draw -= weight(left);
    return false;
  }

  ActionScale scale_;
  std::int64_t longest_hold_;
  std::vector<std::int64_t> steps_left_;  // For each row. Empty if noise is never held.
  SquashedGaussian policy_;
  MatrixBuffer noise_;  // Stays 0 for the greedy action.
};

class Sac final : public OffPolicyLearner {
 public:
  Sac(const SacOptions& options, const LearnerContext& context)
      : OffPolicyLearner(options, context),
        options_(options),
        log_temperature_(context.architecture.layout().find(log_temperature)),
        target_entropy_(options.target_entropy_for(context.spaces.action_width())),
        scale_(context.spaces),
        workspaces_(context.threads, context.architecture, options.bins),
        policy_loss_(recorder_.declare("policy_loss")),
        entropy_(recorder_.declare("entropy")),
        temperature_(recorder_.declare("temperature")) {}

 private:
  struct Workspace {
    Workspace(const Architecture& architecture, std::optional<std::size_t> bins)
        : actor(architecture.make_network(actor_heads())),
          critics(architecture, critic_heads(2), bins),
          target_critics(architecture, critic_heads(2), bins) {}

    std::unique_ptr<Network> actor;
    CriticEnsemble critics, target_critics;
    SquashedGaussian policy;
    MatrixBuffer mean_grads, log_std_grads;
  };

  void update(ReplayBatch& batch) override {
    const float temperature =
        log_temperature_ != nullptr
            ? std::exp(log_temperature_->range.of(sync_.parameters().values)[0])
            : static_cast<float>(options_.temperature);
    scale_.to_unit(batch.actions.view());
    noise_ = draw_noise();
    critic_step(critic_group, [&](const Chunk& chunk) { return fit_critics(chunk, temperature); });
    if (sync_.latest_update() % options_.delay == 0) actor_step(temperature);
    sync_.polyak_update(critic_group, options_.tau);
    recorder_.record(temperature_, temperature);
  }

  void actor_step(float temperature) {
    noise_ = draw_noise();
    const Recorder& metrics = minimize(actor_group, policy_loss_, [&](const Chunk& chunk) {
      return actor_loss(chunk, temperature);
    });
    if (log_temperature_ != nullptr) {
      // The loss is log temperature × (entropy - its target).
      log_temperature_->range.of(gradient().host)[0] =
          static_cast<float>(metrics.sum(entropy_) - target_entropy_);
      optimizer_step(temperature_group);
    }
  }

  /// The value of the next observation is  min Q_target(s', a') - temperature × log π(a' | s').
  ValueFit fit_critics(const Chunk& chunk, float temperature) {
    Workspace& workspace = workspaces_[chunk.thread];
    sample_actions(chunk, next_inputs(chunk));
    const NextValues next_values = workspace.target_critics.min_values(
        sync_.targets(), next_inputs(chunk, workspace.policy.actions()));
    for (std::size_t row = 0; row < next_values.means.size(); ++row)
      next_values.means[row] -= temperature * workspace.policy.log_probabilities()[row];

    return workspace.critics.fit(sync_.parameters(), training_inputs(chunk, actions_of(chunk)),
                                 td_targets(chunk, next_values), weights_of(chunk), chunk.gradient);
  }

  /// temperature × log π(a | s) - min Q(s, a).
  double actor_loss(const Chunk& chunk, float temperature) {
    Workspace& workspace = workspaces_[chunk.thread];
    sample_actions(chunk, training_inputs(chunk));
    const ConstMatrix actions = workspace.policy.actions();
    const auto [q_loss, action_grads] = workspace.critics.q_action_gradient(
        sync_.parameters(), training_inputs(chunk, actions), CriticEnsemble::Reduction::lowest);
    const float scale = 1 / static_cast<float>(actions.rows);
    const Matrix mean_grads = workspace.mean_grads.reshape(actions.rows, actions.columns);
    const Matrix log_std_grads = workspace.log_std_grads.reshape(actions.rows, actions.columns);
    workspace.policy.backward(action_grads, scale * temperature, mean_grads, log_std_grads);
    workspace.actor->backward(std::array<ConstMatrix, 2>{mean_grads, log_std_grads},
                              {.parameters = &chunk.gradient});

    const std::span<const float> logs = workspace.policy.log_probabilities();
    const double entropy = -scale * std::reduce(logs.begin(), logs.end());
    record(chunk, entropy_, entropy);
    return q_loss - temperature * entropy;
  }

  void sample_actions(const Chunk& chunk, const NetworkInputs& inputs) {
    Workspace& workspace = workspaces_[chunk.thread];
    const auto outputs = workspace.actor->forward(sync_.parameters(), inputs);
    workspace.policy.sample(outputs[0], outputs[1], noise_.slice(chunk.items));
  }

  const SacOptions& options_;
  const Parameter* log_temperature_;  // Null if the temperature is fixed.
  double target_entropy_;
  ActionScale scale_;
  PerThread<Workspace> workspaces_;
  Recorder::Metric policy_loss_, entropy_, temperature_;
  ConstMatrix noise_;  // For the actions of the step in progress.
};

std::unique_ptr<Actor> SacOptions::make_actor(const ActorContext& context) const {
  return std::make_unique<SquashedActor>(*this, context);
}

std::unique_ptr<Learner> SacOptions::make_learner(const LearnerContext& context) const {
  return std::make_unique<Sac>(*this, context);
}

}  // namespace

Kind sac_kind() {
  return kind_of<SacOptions>("sac", "Soft actor-critic from a replay, for bounded real actions");
}

}  // namespace rltrain
