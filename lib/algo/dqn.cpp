// Deep Q-learning (Mnih et al., 2015), with double Q (van Hasselt et al., 2016) and a dueling head
// (Wang et al., 2016).
#include <algorithm>
#include <array>
#include <numeric>

#include "algo/off_policy/off_policy.hpp"
#include "rl/losses.hpp"
#include "rl/policy.hpp"

namespace rltrain {
namespace {

/// Q(s, a) from the network's outputs. For a dueling network, Q = V + A - mean A.
float action_value(std::span<const ConstMatrix> outputs, std::size_t row, std::size_t choice) {
  const std::span<const float> scores = outputs[0].row(row);
  if (outputs.size() == 1) return scores[choice];
  return outputs[1].data[row] + scores[choice] -
         std::reduce(scores.begin(), scores.end()) / static_cast<float>(scores.size());
}

class DqnOptions final : public OffPolicyOptions {
 public:
  DqnOptions() {
    batch = 32;
    tau = 1;
  }

  void declare_keys(Fields& fields) override {
    OffPolicyOptions::declare_keys(fields);
    fields.add("epsilon", epsilon, "Epsilon-greedy's probability of a random action")
        .at_least(0)
        .at_most(1);
    fields.add("target_every", target_every, "Gradient updates between target network updates")
        .at_least(1);
    fields.add("double_q", double_q,
               "The online network picks the next action, and the target network values it");
    fields.add("dueling", dueling, "The outputs are `advantage` and `value`, in place of `q`");
    fields.add("huber", huber, "The Huber loss's delta").above(0);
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
            .off_policy = true};
  }

  std::optional<ValueReadout> value_readout() const override {
    return {{heads(), false, [](auto outputs, std::size_t row, auto mask) {
               return action_value(outputs, row, best_choice(outputs[0].row(row), mask));
             }}};
  }

  NetworkRequest network_request(const Spaces& spaces, bool) const override {
    std::vector<Head> output_heads{{heads()[0], spaces.action[0].choices, 0.1}};
    if (dueling) output_heads.push_back({"value", 1, 0.1, "advantage"});
    return {.heads = output_heads, .groups = {{"all", heads()}}, .acting = {heads()[0]}};
  }

  std::unique_ptr<Actor> make_actor(const ActorContext& context) const override {
    return make_epsilon_greedy(context, heads().front(), epsilon, warmup);
  }
  std::unique_ptr<Learner> make_learner(const LearnerContext& context) const override;

  Names heads() const { return dueling ? Names{"advantage", "value"} : Names{"q"}; }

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
        mask_(context.spaces.row_layout()[Role::action_mask]),
        workspaces_(context.threads, context.architecture, options.heads()),
        epsilon_(recorder_.declare("epsilon")) {}

 private:
  struct Workspace {
    Workspace(const Architecture& architecture, const Names& heads)
        : online(architecture.make_network(heads)), target(architecture.make_network(heads)) {}

    std::unique_ptr<Network> online, target;
    std::vector<float> next_values, values, grads;
    ConstMatrix value_column;
    MatrixBuffer score_grads;
  };

  void update(ReplayBatch&) override {
    critic_step(0, [&](const Chunk& chunk) { return fit(chunk); });
    recorder_.record(epsilon_, options_.epsilon.at(sync_.progress()));
    if (sync_.latest_update() % options_.target_every == 0) sync_.polyak_update(0, options_.tau);
  }

  ValueFit fit(const Chunk& chunk) {
    Workspace& workspace = workspaces_[chunk.thread];
    const std::size_t rows = chunk.items.size;
    const std::span<const float> targets =
        td_targets(chunk, next_values(workspace, next_inputs(chunk)));
    const auto outputs = workspace.online->forward(sync_.parameters(), training_inputs(chunk));
    const auto action_in = [&](std::size_t row) {
      return static_cast<std::size_t>(actions_of(chunk).data[row]);
    };
    workspace.values.resize(rows);
    workspace.grads.resize(rows);
    for (std::size_t row = 0; row < rows; ++row)
      workspace.values[row] = action_value(outputs, row, action_in(row));
    const double loss =
        huber_loss({.values = workspace.values, .targets = targets, .weights = weights_of(chunk)},
                   options_.huber, workspace.grads);

    const Matrix score_grads = workspace.score_grads.reshape(rows, outputs[0].columns);
    const float mean_term_grad =
        options_.dueling ? -1 / static_cast<float>(score_grads.columns) : 0;
    for (std::size_t row = 0; row < rows; ++row) {
      std::ranges::fill(score_grads.row(row), mean_term_grad * workspace.grads[row]);
      score_grads.row(row)[action_in(row)] += workspace.grads[row];
    }
    const std::array<ConstMatrix, 2> grads{score_grads, {workspace.grads.data(), rows, 1}};
    workspace.online->backward(std::span(grads).first(outputs.size()),
                               {.parameters = &chunk.gradient});

    workspace.value_column = {workspace.values.data(), rows, 1};
    return {loss, {&workspace.value_column, 1}, targets};
  }

  /// Q_target(s', a*), where a* is the best allowed action. Under double Q the online network picks
  /// a*, and otherwise the target network does.
  std::span<const float> next_values(Workspace& workspace, const NetworkInputs& inputs) const {
    const ConstMatrix next = inputs.observations;
    const auto target_outputs = workspace.target->forward(sync_.targets(), inputs);
    const auto selector_outputs =
        options_.double_q ? workspace.online->forward(sync_.parameters(), inputs) : target_outputs;
    workspace.next_values.resize(next.rows);
    for (std::size_t row = 0; row < next.rows; ++row) {
      const std::size_t choice = best_choice(selector_outputs[0].row(row), mask_.of(next.row(row)));
      workspace.next_values[row] = action_value(target_outputs, row, choice);
    }
    return workspace.next_values;
  }

  const DqnOptions& options_;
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
