// The parallelised Q-network (Gallici et al., 2025): Q-learning from many environments at once, on
// the latest rollout. Layer normalisation keeps it stable without a replay or a target network.
//
// The target is Peng's Q(λ):  G[t] = r[t] + γ ((1 - λ) max Q(s[t + 1]) + λ G[t + 1]).
#include <algorithm>
#include <array>
#include <numeric>

#include "algo/auxiliary/losses.hpp"
#include "algo/off_policy/actor.hpp"
#include "algo/on_policy/advantage_estimator.hpp"
#include "algo/on_policy/epochs.hpp"
#include "algo/sequence_builder.hpp"
#include "rl/losses.hpp"

namespace rltrain {
namespace {

class PqnOptions final : public AlgorithmOptions {
 public:
  void declare_keys(Fields& fields) override {
    AlgorithmOptions::declare_keys(fields);
    fields.add("lambda", lambda, "The lambda of the Q(lambda) targets; 0: one-step Q-learning")
        .at_least(0)
        .at_most(1);
    fields.add("epsilon", epsilon, "Epsilon-greedy's probability of a random action")
        .at_least(0)
        .at_most(1);
    epochs.declare(fields);
    fields
        .add("sequence", sequence,
             "For a recurrent network: the length of truncated backpropagation through time")
        .at_least(1);
  }

  Capabilities capabilities() const override {
    return {
        .actions = Capabilities::Actions::one_discrete, .memory = true, .auxiliary_losses = true};
  }

  std::optional<ValueReadout> value_readout() const override {
    return {{{"q"}, false, [](auto outputs, std::size_t row, auto mask) {
               return outputs[0].row(row)[best_choice(outputs[0].row(row), mask)];
             }}};
  }

  std::string_view defaults() const override {
    return R"(
      env.count = 32
      algorithm.rollout = 32
      network = { hidden = [128, 128], activation = "relu", layer_norm = true }
      optimizer = { kind = "adam", lr = { from = 5e-4, to = 0 }, clip_norm = 10 }
    )";
  }

  NetworkRequest network_request(const Spaces& spaces, bool) const override {
    return {.heads = {{"q", spaces.action[0].choices, 0.1}},
            .groups = {{"all", {"q"}}},
            .acting = {"q"}};
  }
  std::optional<std::size_t> most_updates(const RoundSize& round) const override {
    return epochs.most_updates(round);
  }
  double largest_batch(double samples) const override {
    return std::min(samples, static_cast<double>(epochs.minibatch));
  }
  std::size_t sequence_length(const Graph& graph) const override {
    return graph.state_width > 0 ? std::min(sequence, expected_rollout_length()) : 1;
  }

  std::unique_ptr<Actor> make_actor(const ActorContext& context) const override {
    return make_epsilon_greedy(context, "q", epsilon);
  }
  std::unique_ptr<Learner> make_learner(const LearnerContext& context) const override;

  double lambda = 0.65;
  Schedule epsilon{.from = 1, .to = 0.05, .share = 0.1};
  EpochOptions epochs{.count = 2, .minibatch = 128};
  std::size_t sequence = 16;
};

class Pqn final : public Learner {
 public:
  Pqn(const PqnOptions& options, const LearnerContext& context)
      : options_(options),
        parameters_{0, context.architecture.layout().size()},
        sync_(context.sync),
        recorder_(context.recorder),
        summarizer_(context.summarizer),
        value_loss_(recorder_.declare("value_loss")),
        action_value_(recorder_.declare("action_value")),
        gradient_norm_(recorder_.declare("gradient_norm")),
        epsilon_(recorder_.declare("epsilon")),
        sequences_(context, context.roles.policy(), options.sequence),
        targets_(
            {.critic = "q", .values_actions = true, .discounting = {options.gamma, options.lambda}},
            context, sequences_),
        epochs_(options.epochs, context),
        auxiliary_(options.auxiliary, context),
        workspaces_(context.threads, context.architecture, auxiliary_.heads_after({"q"}),
                    sequences_.samples),
        chunks_(context) {}

  void learn(const Rollout& rollout, const Preprocessor& preprocessor) override {
    sequences_.build(rollout, preprocessor);
    targets_.estimate();
    epochs_.run(sequences_.samples.sequence_count(), sequences_.samples.longest_sequence(),
                [this](std::span<const std::size_t> minibatch) {
                  update(minibatch);
                  return true;
                });
    recorder_.record(epsilon_, options_.epsilon.at(sync_.progress()));
  }

  void persist(const Archive& archive) override {
    sequences_.persist(archive);
    epochs_.persist(archive);
  }

 private:
  struct Workspace {
    Workspace(const Architecture& architecture, const Names& heads, const Samples& samples)
        : network(architecture.make_network(heads)), batch(samples) {}

    std::unique_ptr<Network> network;
    Minibatch batch;
    std::vector<float> values, grads;
    MatrixBuffer q_grads;
  };

  void update(std::span<const std::size_t> minibatch) {
    const std::size_t samples =
        chunks_.compute(minibatch.size(), parameters_, [&](const Chunk& chunk) {
          workspaces_[chunk.thread].batch.select(chunk.items.of(minibatch));
          return fit(chunk);
        });
    summarizer_.observe_gradient(0, chunks_.gradient());
    recorder_.record(gradient_norm_, sync_.apply(0, chunks_.gradient(), samples));
  }

  /// Writes the gradient of (Q(s, a) - G)², and returns the number of samples.
  std::size_t fit(const Chunk& chunk) {
    Workspace& workspace = workspaces_[chunk.thread];
    const std::size_t rows = workspace.batch.size();
    if (rows == 0) return 0;
    const auto outputs =
        workspace.network->forward(sync_.parameters(), workspace.batch.inputs().in_training());
    const auto action_in = [&](std::size_t row) {
      return static_cast<std::size_t>(workspace.batch.inputs().actions.data[row]);
    };
    workspace.values.resize(rows);
    workspace.grads.resize(rows);
    for (std::size_t row = 0; row < rows; ++row)
      workspace.values[row] = outputs[0].row(row)[action_in(row)];
    const double loss =
        value_loss({.values = workspace.values, .targets = workspace.batch.pick(targets_.returns)},
                   std::nullopt, workspace.grads);
    require_finite_loss(loss);
    const auto count = static_cast<double>(rows);
    chunk.recorder.record(value_loss_, loss, count);
    chunk.recorder.record(action_value_,
                          std::reduce(workspace.values.begin(), workspace.values.end()) / count,
                          count);

    const Matrix q_grads = workspace.q_grads.reshape(rows, outputs[0].columns);
    std::ranges::fill(q_grads.flat(), 0.0F);
    for (std::size_t row = 0; row < rows; ++row)
      q_grads.row(row)[action_in(row)] = workspace.grads[row];
    const std::array<ConstMatrix, 1> grads{q_grads};
    workspace.network->backward(
        auxiliary_.append_grads(grads, chunk, outputs, workspace.batch, 1 / count),
        {.parameters = &chunk.gradient});
    return rows;
  }

  const PqnOptions& options_;
  Range parameters_;
  Sync& sync_;
  Recorder& recorder_;
  Summarizer& summarizer_;
  Recorder::Metric value_loss_, action_value_, gradient_norm_, epsilon_;
  SequenceBuilder sequences_;
  AdvantageEstimator targets_;
  Epochs epochs_;
  AuxiliaryLosses auxiliary_;
  PerThread<Workspace> workspaces_;
  ChunkedGradient chunks_;
};

std::unique_ptr<Learner> PqnOptions::make_learner(const LearnerContext& context) const {
  return std::make_unique<Pqn>(*this, context);
}

}  // namespace

Kind pqn_kind() {
  return kind_of<PqnOptions>(
      "pqn", "Q-learning from many environments with no replay, for one discrete action");
}

}  // namespace rltrain
