#include "algo/off_policy/off_policy.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "env/random_player.hpp"

namespace rltrain {

void OffPolicyOptions::declare_keys(Fields& fields) {
  AlgorithmOptions::declare_keys(fields);
  fields.add("batch", batch, "Samples in an update, for each worker").at_least(1);
  fields.add("replay", replay, "Observations that each worker keeps").at_least(2);
  fields.add("warmup", warmup, "Steps of random actions before the first update").at_least(0);
  fields.add("updates", updates, "Batches to learn from in a round").at_least(1);
  fields.add("n_steps", n_steps, "Rewards in a target before it bootstraps")
      .at_least(1)
      .at_most(1000);
  fields.add("tau", tau, "The share of the way that target networks move, each time they do")
      .above(0)
      .at_most(1);
  for (const auto& kind : samplers_) kind->declare(fields);
}

std::unique_ptr<Replay> OffPolicyOptions::make_replay(const Spaces& spaces,
                                                      std::size_t num_envs) const {
  auto made = std::make_unique<Replay>(Replay{{spaces, num_envs, replay}, nullptr});
  for (const auto& kind : samplers_)
    made->sampler = kind->build(std::move(made->sampler), made->buffer);
  return made;
}

OffPolicyActor::OffPolicyActor(const OffPolicyOptions& options, const ActorContext& context,
                               const Names& heads)
    : context_(context),
      warmup_(context.is_training ? options.warmup : 0),
      mask_(context.spaces.row_layout().mask),
      network_(context, heads) {}

void OffPolicyActor::act(const ParameterView& parameters, const ActionBatch& batch) {
  if (batch.progress.step >= warmup_) return choose(network_.forward(parameters, batch), batch);
  for (std::size_t row = 0; row < batch.actions.rows; ++row) choose_at_random(batch, row);
}

void OffPolicyActor::choose_at_random(const ActionBatch& batch, std::size_t row) const {
  draw_action(context_.spaces, mask_of(batch, row), batch.randoms[row], batch.actions.row(row));
}

OffPolicyLearner::OffPolicyLearner(const OffPolicyOptions& options, const LearnerContext& context)
    : sync_(context.sync),
      recorder_(context.recorder),
      options_(options),
      layout_(context.architecture.layout()),
      summarizer_(context.summarizer),
      value_loss_(recorder_.declare("value_loss")),
      action_value_(recorder_.declare("action_value")),
      gradient_norm_(recorder_.declare("gradient_norm")),
      replay_(*context.replay),
      random_(context.seed),
      chunks_(context),
      seeds_(context.architecture.graph().has_dropout() ? options.batch : 0),
      targets_(options.batch),
      td_errors_(options.batch) {}

void OffPolicyLearner::learn(const Rollout& rollout, const Preprocessor& preprocessor) {
  replay_.add(rollout);
  if (sync_.progress().step < options_.warmup) return;
  for (std::size_t i = 0; i < options_.updates; ++i) {
    replay_.sample({options_.batch, options_.n_steps, options_.gamma, preprocessor}, random_,
                   batch_);
    for (std::uint64_t& seed : seeds_) seed = random_.bits();
    update(batch_);
  }
}

void OffPolicyLearner::critic_step(std::size_t group, FunctionRef<ValueFit(const Chunk&)> fit) {
  compute_gradient(group, value_loss_, [&](const Chunk& chunk) {
    const auto [loss, critics, targets] = fit(chunk);
    const std::span<const float> first = critics.front().flat();
    record(chunk, action_value_,
           std::reduce(first.begin(), first.end()) / static_cast<float>(first.size()));

    // Each row's TD error is that of its worst critic.
    const std::span<float> errors = chunk.items.of(td_errors_);
    std::ranges::fill(errors, 0.0F);
    for (const ConstMatrix& values : critics) {
      for (std::size_t row = 0; row < errors.size(); ++row)
        errors[row] = std::max(errors[row], std::abs(values.data[row] - targets[row]));
    }
    return loss;
  });
  recorder_.record(gradient_norm_, optimizer_step(group));
  replay_.sampler->on_td_errors(batch_, td_errors_);
}

const Recorder& OffPolicyLearner::actor_step(std::size_t group, Recorder::Metric metric,
                                             FunctionRef<double(const Chunk&)> loss) {
  compute_gradient(group, metric, loss);
  optimizer_step(group);
  return chunks_.metrics();
}

void OffPolicyLearner::compute_gradient(std::size_t group, Recorder::Metric metric,
                                        FunctionRef<double(const Chunk&)> loss) {
  chunks_.compute(options_.batch, layout_.groups()[group].range, [&](const Chunk& chunk) {
    const double mean = loss(chunk);
    require_finite_loss(mean);
    record(chunk, metric, mean);
    return chunk.items.size;
  });
}

double OffPolicyLearner::optimizer_step(std::size_t group) {
  summarizer_.observe_gradient(group, gradient());
  return sync_.apply(group, gradient(), options_.batch);
}

NetworkInputs OffPolicyLearner::training_inputs(const Chunk& chunk, ConstMatrix actions) const {
  NetworkInputs inputs{batch_.observations.view().slice(chunk.items), actions};
  if (!seeds_.empty()) inputs.seeds = chunk.items.of(seeds_);
  return inputs;
}

std::span<const float> OffPolicyLearner::weights_of(const Chunk& chunk) const {
  return batch_.weights.empty() ? std::span<const float>() : chunk.items.of(batch_.weights);
}

std::span<const float> OffPolicyLearner::td_targets(const Chunk& chunk,
                                                    std::span<const float> next_values) {
  for (std::size_t i = 0, row = chunk.items.offset; i < chunk.items.size; ++i, ++row)
    targets_[row] = batch_.rewards[row] + batch_.discounts[row] * next_values[i];
  return chunk.items.of(targets_);
}

void OffPolicyLearner::record(const Chunk& chunk, Recorder::Metric metric, double mean) const {
  chunk.recorder.record(
      metric, mean, static_cast<double>(chunk.items.size) / static_cast<double>(options_.batch));
}

ConstMatrix OffPolicyLearner::draw_noise() {
  const Matrix noise = noise_.reshape(options_.batch, batch_.actions.view().columns);
  for (float& value : noise.flat()) value = static_cast<float>(random_.normal());
  return noise;
}

}  // namespace rltrain
