#include "algo/off_policy/off_policy.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace rltrain {
namespace {

void describe_sequences(const SequenceChunk& chunk, const BurnInRows& burn_in,
                        NetworkInputs& inputs) {
  inputs.packed.steps = chunk.steps;
  inputs.burn_in = {burn_in.observations.view(), burn_in.steps, burn_in.last_rows};
}

}  // namespace

void OffPolicyOptions::declare_keys(Fields& fields) {
  declare_batch(fields);
  fields.add("replay", replay, "The replay buffer's capacity in observations, for each worker")
      .at_least(2);
  fields.add("warmup", warmup, "Steps of random actions before the first update").at_least(0);
  fields.add("updates", updates, "Batches to learn from in a round").at_least(1);
  fields.add("n_steps", n_steps, "The n of n-step TD targets: rewards summed before bootstrapping")
      .at_least(1)
      .at_most(1000);
  fields.add("tau", tau, "The Polyak coefficient: target += tau * (online - target)")
      .above(0)
      .at_most(1);
  declare_samplers(fields);
}

void OffPolicyOptions::declare_batch(Fields& fields) {
  AlgorithmOptions::declare_keys(fields);
  fields.add("batch", batch, "Samples in an update, for each worker").at_least(1);
}

void OffPolicyOptions::declare_samplers(Fields& fields) {
  for (const auto& kind : samplers_) kind->declare(fields);
}

void OffPolicyOptions::declare_bins(Fields& fields) {
  fields
      .add("bins", bins,
           "The atoms of a categorical critic, which scales the rewards to fit them; unset: a "
           "scalar critic")
      .at_least(2)
      .at_most(10'000);
}

std::size_t OffPolicyOptions::sequence_length(const Graph& graph) const {
  std::size_t length = 1;
  for (const auto& kind : samplers_) length = std::max(length, kind->sequence_length());
  return graph.state_width > 0 ? length : 1;
}

std::unique_ptr<Replay> OffPolicyOptions::make_replay(const ReplayContext& context) const {
  auto made = std::make_unique<Replay>(
      Replay{{context.spaces, context.num_envs, context.capacity.value_or(replay)}});
  if (reads_terminal_observations) made->buffer.keep_terminal_observations();
  for (const auto& kind : samplers_) kind->install(*made, context);
  return made;
}

std::size_t OffPolicyOptions::sampler_bytes_per_step() const {
  std::size_t bytes = 0;
  for (const auto& kind : samplers_) bytes += kind->bytes_per_step();
  return bytes;
}

bool OffPolicyOptions::relabels_goals() const {
  return std::ranges::any_of(samplers_, &SamplerOptions::relabels_goals);
}

OffPolicyLearner::OffPolicyLearner(const OffPolicyOptions& options, const LearnerContext& context)
    : sync_(context.sync),
      recorder_(context.recorder),
      options_(options),
      architecture_(context.architecture),
      summarizer_(context.summarizer),
      value_loss_(recorder_.declare("value_loss")),
      action_value_(recorder_.declare("action_value")),
      gradient_norm_(recorder_.declare("gradient_norm")),
      warmup_(context.is_offline ? 0 : options.warmup),
      updates_per_round_(context.actors * options.updates),
      replay_(*context.replay),
      random_(context.seed),
      chunks_(context),
      projections_(context.threads),
      has_dropout_(architecture_.graph().has_dropout()),
      auxiliary_(options.auxiliary, context),
      auxiliary_passes_(context.threads),
      has_auxiliary_gradient_(architecture_.layout().groups().size()) {
  if (!auxiliary_.empty()) set_up_auxiliary(context);
}

// The auxiliary heads have a pass of their own, in the step of each group that they depend on.
void OffPolicyLearner::set_up_auxiliary(const LearnerContext& context) {
  const Names heads = auxiliary_.heads_after({});
  const ParameterLayout& layout = architecture_.layout();
  for (std::size_t thread = 0; thread < context.threads.size(); ++thread)
    auxiliary_passes_[thread] = {architecture_.make_network(heads), architecture_.make_gradient()};
  for (const Layer& layer : architecture_.graph().subgraph(heads).layers) {
    for (std::size_t group = 0; !layer.parameters.empty() && group < layout.groups().size();
         ++group) {
      if (layout.groups()[group].range.contains(layer.parameters[0].range.offset))
        has_auxiliary_gradient_[group] = true;
    }
  }
}

// An agent that joins late may have taken no step yet, and workers in lock-step update together.
bool OffPolicyLearner::every_replay_has_steps() {
  if (every_replay_has_steps_) return true;
  double empty_replays = replay_.buffer.longest_ring() == 0 ? 1 : 0;
  sync_.sum({&empty_replays, 1});
  return every_replay_has_steps_ = empty_replays == 0;
}

void OffPolicyLearner::learn(const Rollout& rollout, const Preprocessor& preprocessor) {
  replay_.add(rollout);
  if (sync_.progress().step < warmup_ || !every_replay_has_steps()) return;
  support_scale_ = preprocessor.support_scale();
  for (std::size_t i = 0; i < updates_per_round_; ++i) {
    replay_.sample({options_.batch, options_.n_steps, options_.gamma, preprocessor,
                    sync_.progress(), architecture_.chunk()},
                   random_, batch_);
    observations_on_device_.clear();
    next_observations_on_device_.clear();
    seeds_.resize(has_dropout_ ? batch_.size() : 0);
    for (std::uint64_t& seed : seeds_) seed = random_.bits();
    update(batch_);
  }
}

void OffPolicyLearner::critic_step(std::size_t group, FunctionRef<ValueFit(const Chunk&)> fit) {
  for (std::vector<float>* column : {&targets_, &td_errors_}) column->resize(batch_.size());
  compute_gradient(group, value_loss_, [&](const Chunk& chunk) {
    const auto [loss, critics, targets] = fit(chunk);
    const std::span<const float> first = critics.front().flat();
    const float mean = std::reduce(first.begin(), first.end()) / static_cast<float>(first.size());
    record(chunk, action_value_, mean / support_scale_);

    // Each row's TD error is the largest |Q - target| over the critics.
    const std::span<float> errors = chunk.items.of(td_errors_);
    std::ranges::fill(errors, 0.0F);
    for (const ConstMatrix& values : critics) {
      for (std::size_t row = 0; row < errors.size(); ++row)
        errors[row] = std::max(errors[row], std::abs(values.data[row] - targets[row]));
    }
    return loss;
  });
  optimizer_step(group);
  replay_.sampler->on_td_errors(batch_, td_errors_);
}

const Recorder& OffPolicyLearner::minimize(std::size_t group, Recorder::Metric metric,
                                           FunctionRef<double(const Chunk&)> loss) {
  compute_gradient(group, metric, loss);
  optimizer_step(group);
  return chunks_.metrics();
}

double OffPolicyLearner::batch_mean(FunctionRef<double(const Chunk&)> measure) {
  chunk_sums_.assign(architecture_.chunks_in(batch_.size()), 0);
  for_each_chunk({}, [&](const Chunk& chunk) {
    chunk_sums_[chunk.index] = measure(chunk) * static_cast<double>(chunk.items.size);
  });
  return std::accumulate(chunk_sums_.begin(), chunk_sums_.end(), 0.0) /
         static_cast<double>(batch_.size());
}

void OffPolicyLearner::for_each_chunk(Range parameters, FunctionRef<void(const Chunk&)> work) {
  const bool has_sequences = batch_.sequences > 0;
  chunks_.compute(has_sequences ? batch_.sequences : batch_.size(), parameters, [&](Chunk chunk) {
    if (has_sequences) chunk.items = batch_.chunks[chunk.index].rows;
    work(chunk);
    return chunk.items.size;
  });
}

void OffPolicyLearner::compute_gradient(std::size_t group, Recorder::Metric metric,
                                        FunctionRef<double(const Chunk&)> loss) {
  const Range parameters = architecture_.layout().groups()[group].range;
  for_each_chunk(parameters, [&](const Chunk& chunk) {
    // `loss` does not write the gradients of parameters that only auxiliary heads use.
    if (has_auxiliary_gradient_[group]) chunk.gradient.clear(parameters);
    const double mean = loss(chunk);
    require_finite_loss(mean);
    record(chunk, metric, mean);
    if (has_auxiliary_gradient_[group]) add_auxiliary_gradient(chunk, parameters);
  });
}

void OffPolicyLearner::add_auxiliary_gradient(const Chunk& chunk, Range parameters) {
  AuxiliaryPass& pass = auxiliary_passes_[chunk.thread];
  const NetworkInputs inputs = training_inputs(chunk, actions_of(chunk));
  const AuxiliaryLosses::Batch samples{inputs.observations, chunk.items.of(batch_.rewards),
                                       batch_.next_observations.view().slice(chunk.items),
                                       chunk.items.of(batch_.terminated)};
  const std::span<const ConstMatrix> outputs = pass.network->forward(sync_.parameters(), inputs);
  const double scale = 1 / static_cast<double>(chunk.items.size);
  pass.network->backward(auxiliary_.append_grads({}, chunk, outputs, samples, scale),
                         {.parameters = &pass.gradient});
  chunk.gradient.add_scaled(1, pass.gradient, parameters);
}

void OffPolicyLearner::optimizer_step(std::size_t group) {
  summarizer_.observe_gradient(group, gradient());
  const double norm = sync_.apply(group, gradient(), batch_.size());
  if (group == 0) recorder_.record(gradient_norm_, norm);
}

NetworkInputs OffPolicyLearner::training_inputs(const Chunk& chunk, ConstMatrix actions) const {
  NetworkInputs inputs{batch_.observations.view().slice(chunk.items), actions};
  inputs.origin = {batch_.observations.view(), &observations_on_device_, {chunk.items}};
  inputs.is_training = true;
  if (has_dropout_) inputs.seeds = chunk.items.of(seeds_);
  if (batch_.sequences > 0)
    describe_sequences(batch_.chunks[chunk.index], batch_.chunks[chunk.index].burn_in, inputs);
  return inputs;
}

NetworkInputs OffPolicyLearner::next_inputs(const Chunk& chunk, ConstMatrix actions) const {
  NetworkInputs inputs{batch_.next_observations.view().slice(chunk.items), actions};
  inputs.origin = {batch_.next_observations.view(), &next_observations_on_device_, {chunk.items}};
  if (batch_.sequences > 0)
    describe_sequences(batch_.chunks[chunk.index], batch_.chunks[chunk.index].next_burn_in, inputs);
  return inputs;
}

std::span<const float> OffPolicyLearner::weights_of(const Chunk& chunk) const {
  return batch_.weights.empty() ? std::span<const float>() : chunk.items.of(batch_.weights);
}

std::span<const float> OffPolicyLearner::td_targets(const Chunk& chunk,
                                                    std::span<const float> next_values) {
  for (std::size_t i = 0, row = chunk.items.offset; i < chunk.items.size; ++i, ++row) {
    const std::size_t next = batch_.sequences > 0 ? batch_.chunks[chunk.index].next_rows[i] : i;
    const float next_value = batch_.terminated[row] != 0 ? 0 : next_values[next];
    targets_[row] = batch_.rewards[row] + batch_.discounts[row] * next_value;
  }
  return chunk.items.of(targets_);
}

// An atom z of the next distribution moves to  TD target + discount × (z - the distribution's
// mean).
TdTargets OffPolicyLearner::td_targets(const Chunk& chunk, const NextValues& next) {
  const std::span<const float> means = td_targets(chunk, next.means);
  if (next.logits.columns == 0) return {means};
  auto& [logits, targets, distributions, offsets, discounts] = projections_[chunk.thread];
  distributions.assign(batch_.sequences > 0
                           ? pick_rows(next.logits, batch_.chunks[chunk.index].next_rows, logits)
                           : next.logits);
  offsets.resize(means.size());
  discounts.resize(means.size());
  for (std::size_t i = 0, row = chunk.items.offset; i < means.size(); ++i, ++row) {
    discounts[i] = batch_.terminated[row] != 0 ? 0 : batch_.discounts[row];
    offsets[i] = means[i] - discounts[i] * distributions.means()[i];
  }
  distributions.project(offsets, discounts, targets.reshape(next.logits.columns, means.size()));
  return {means, targets.view()};
}

void OffPolicyLearner::record(const Chunk& chunk, Recorder::Metric metric, double mean) const {
  chunk.recorder.record(metric, mean,
                        static_cast<double>(chunk.items.size) / static_cast<double>(batch_.size()));
}

ConstMatrix OffPolicyLearner::draw_noise() {
  const Matrix noise = noise_.reshape(batch_.size(), batch_.actions.view().columns);
  for (float& value : noise.flat()) value = static_cast<float>(random_.normal());
  return noise;
}

}  // namespace rltrain
