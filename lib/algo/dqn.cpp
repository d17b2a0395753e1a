// Deep Q-learning (Mnih et al., 2015), with double Q (van Hasselt et al., 2016) and a dueling head
// (Wang et al., 2016). With `bins` it is C51 (Bellemare, Dabney and Munos, 2017).
#include <algorithm>
#include <array>

#include "algo/off_policy/off_policy.hpp"
#include "rl/policy.hpp"

namespace rltrain {
namespace {

class DqnOptions final : public OffPolicyOptions {
 public:
  DqnOptions() {
    batch = 32;
    tau = 1;
  }

  void declare_keys(Fields& fields) override {
    OffPolicyOptions::declare_keys(fields);
    declare_bins(fields);
    fields.add("epsilon", epsilon, "Epsilon-greedy's probability of a random action")
        .at_least(0)
        .at_most(1);
    fields.add("target_every", target_every, "Gradient updates between target network updates")
        .at_least(1);
    fields.add("double_q", double_q,
               "The online network picks the next action, and the target network values it");
    fields.add("dueling", dueling, "The outputs are `advantage` and `value`, in place of `q`");
    fields.add("huber", huber, "The Huber loss's delta, for a scalar critic").above(0);
  }

  std::string_view defaults() const override {
    return R"(
      algorithm.rollout = 4
      network = { hidden = [64, 64], activation = "relu" }
      optimizer = { kind = "adam", lr = 1e-4, clip_norm = 10 }
    )";
  }

  Capabilities capabilities() const override {
    return {.actions = Capabilities::Actions::one_discrete,
            .memory = true,
            .auxiliary_losses = true,
            .target_networks = true,
            .off_policy = true,
            .categorical_critic = bins.has_value()};
  }

  std::optional<ValueReadout> value_readout() const override {
    return {{{values()}, false, [](auto outputs, std::size_t row, auto mask) {
               return outputs[0].row(row)[best_choice(outputs[0].row(row), mask)];
             }}};
  }

  NetworkRequest network_request(const Spaces& spaces, bool) const override {
    const Names heads = dueling ? Names{"advantage", "value"} : Names{"q"};
    const std::size_t width = bins.value_or(1);
    NetworkRequest request{.heads = {{heads[0], spaces.action[0].choices * width, 0.1}},
                           .groups = {{"all", heads}},
                           .acting = {scores()}};
    if (dueling) {
      request.heads.push_back({"value", width, 0.1, "advantage"});
      const Value::Array inputs(heads.begin(), heads.end());
      request.readouts.push_back(
          {outputs(), Value::table({{"kind", "dueling"}, {"input", inputs}})});
    }
    request_values(request, outputs(), bins);
    return request;
  }

  std::unique_ptr<Actor> make_actor(const ActorContext& context) const override {
    return make_epsilon_greedy(context, scores(), epsilon, warmup);
  }
  std::unique_ptr<Learner> make_learner(const LearnerContext& context) const override;

  /// The layer that holds each action's Q, or its logits.
  std::string outputs() const { return dueling ? "q.dueling" : "q"; }
  /// The layer that holds each action's Q.
  std::string values() const { return values_of(outputs(), bins); }
  /// The cheapest layer that ranks the actions as Q does.
  std::string scores() const { return dueling && !bins ? "advantage" : values(); }

  Schedule epsilon{.from = 1, .to = 0.05, .share = 0.1};
  std::int64_t target_every = 2500;
  bool double_q = true;
  bool dueling = false;
  double huber = 1;
};

class Dqn final : public OffPolicyLearner {
 public:
  Dqn(const DqnOptions& options, const LearnerContext& context)
      : OffPolicyLearner(options, context),
        options_(options),
        actions_(context.spaces.action[0].choices),
        mask_(context.spaces.row_layout()[Role::action_mask]),
        workspaces_(context.threads, context.architecture, options),
        epsilon_(recorder_.declare("epsilon")) {}

 private:
  struct Workspace {
    Workspace(const Architecture& architecture, const DqnOptions& options)
        : online(architecture.make_network({options.outputs()})),
          selector(architecture.make_network({options.scores()})),
          target(architecture.make_network({options.values(), options.outputs()})) {}

    std::unique_ptr<Network> online, selector, target;
    std::vector<float> next_values;
    std::vector<std::size_t> chosen;  // For each row, its action's row in `by_action`.
    MatrixBuffer picked, grads;
    CriticLoss loss;
    ConstMatrix values;
  };

  void update(ReplayBatch&) override {
    critic_step(0, [&](const Chunk& chunk) { return fit(chunk); });
    recorder_.record(epsilon_, options_.epsilon.at(sync_.progress()));
    if (sync_.latest_update() % options_.target_every == 0) sync_.polyak_update(0, options_.tau);
  }

  /// The same outputs, with a row for each action of each sample.
  template <class T>
  MatrixView<T> by_action(MatrixView<T> outputs) const {
    const std::size_t width = options_.bins.value_or(1);
    return {outputs.data, outputs.size() / width, width};
  }

  ValueFit fit(const Chunk& chunk) {
    Workspace& workspace = workspaces_[chunk.thread];
    const TdTargets targets = td_targets(chunk, next_values(workspace, next_inputs(chunk)));
    const ConstMatrix outputs =
        workspace.online->forward(sync_.parameters(), training_inputs(chunk))[0];
    std::vector<std::size_t>& chosen = workspace.chosen;
    for (std::size_t row = 0; row < outputs.rows; ++row)
      chosen[row] = row * actions_ + static_cast<std::size_t>(actions_of(chunk).data[row]);
    const double loss =
        workspace.loss.compute(pick_rows(by_action(outputs), chosen, workspace.picked), targets,
                               weights_of(chunk), options_.huber);

    const Matrix grads = workspace.grads.reshape(outputs.rows, outputs.columns);
    std::ranges::fill(grads.flat(), 0.0F);
    for (std::size_t row = 0; row < outputs.rows; ++row)
      copy_row(workspace.loss.grads().row(row), by_action(grads).row(chosen[row]).data());
    workspace.online->backward(std::array<ConstMatrix, 1>{grads}, {.parameters = &chunk.gradient});
    workspace.values = workspace.loss.values();
    return {loss, {&workspace.values, 1}, targets.means};
  }

  /// Q_target(s', a*), where a* is the best allowed action. Under double Q the online network picks
  /// a*, and otherwise the target network does.
  NextValues next_values(Workspace& workspace, const NetworkInputs& inputs) const {
    const ConstMatrix next = inputs.observations;
    const auto target = workspace.target->forward(sync_.targets(), inputs);
    const ConstMatrix values = target[0], outputs = target[1];
    const ConstMatrix scores =
        options_.double_q ? workspace.selector->forward(sync_.parameters(), inputs)[0] : values;
    workspace.next_values.resize(next.rows);
    workspace.chosen.resize(next.rows);
    for (std::size_t row = 0; row < next.rows; ++row) {
      workspace.chosen[row] =
          row * actions_ + best_choice(scores.row(row), mask_.of(next.row(row)));
      workspace.next_values[row] = values.data[workspace.chosen[row]];
    }
    if (!options_.bins) return {workspace.next_values};
    return {workspace.next_values,
            pick_rows(by_action(outputs), workspace.chosen, workspace.picked)};
  }

  const DqnOptions& options_;
  std::size_t actions_;
  Range mask_;
  PerThread<Workspace> workspaces_;
  Recorder::Metric epsilon_;
};

std::unique_ptr<Learner> DqnOptions::make_learner(const LearnerContext& context) const {
  return std::make_unique<Dqn>(*this, context);
}

}  // namespace

Kind dqn_kind() {
  return kind_of<DqnOptions>("dqn", "Deep Q-learning from a replay, for one discrete action");
}

}  // namespace rltrain
