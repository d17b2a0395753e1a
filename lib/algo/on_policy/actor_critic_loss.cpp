#include "algo/on_policy/actor_critic_loss.hpp"

#include <array>
#include <cmath>

namespace rltrain {
namespace {

std::vector<SequenceBuilder*> sets_of(SequenceBuilder& policy, const ExtraLosses& extra_losses) {
  std::vector sets{&policy};
  for (const auto& extra : extra_losses) {
    if (SequenceBuilder* set = extra->sequences()) sets.push_back(set);
  }
  return sets;
}

}  // namespace

ActorCriticLoss::Workspace::Workspace(const LearnerContext& context, const Names& heads,
                                      const std::vector<SequenceBuilder*>& sets)
    : network(context.architecture.make_network(heads)), policy(context.spaces) {
  for (const SequenceBuilder* set : sets) batches.emplace_back(set->samples);
}

ActorCriticLoss::ActorCriticLoss(const OnPolicyOptions& options, const LearnerContext& context,
                                 SequenceBuilder& sequences)
    : options_(options),
      architecture_(context.architecture),
      sync_(context.sync),
      recorder_(context.recorder),
      summarizer_(context.summarizer),
      policy_loss_(recorder_.declare("policy_loss")),
      value_loss_(recorder_.declare("value_loss")),
      entropy_(recorder_.declare("entropy")),
      gradient_norm_(recorder_.declare("gradient_norm")),
      extra_losses_(options.make_extra_losses(context)),
      auxiliary_(options.auxiliary, context),
      sets_(sets_of(sequences, extra_losses_)),
      log_std_(log_std_range(architecture_.layout())),
      workspaces_(context.threads, context, auxiliary_.heads_after({"policy", "value"}), sets_),
      chunks_(context) {}

void ActorCriticLoss::build_samples(const Rollout& rollout, const Preprocessor& preprocessor) {
  for (SequenceBuilder* set : sets_) set->build(rollout, preprocessor);
}

std::size_t ActorCriticLoss::sequence_count() const {
  std::size_t count = 0;
  for (const SequenceBuilder* set : sets_) count += set->samples.sequence_count();
  return count;
}

std::size_t ActorCriticLoss::longest_sequence() const {
  std::size_t longest = 1;
  for (const SequenceBuilder* set : sets_)
    longest = std::max(longest, set->samples.longest_sequence());
  return longest;
}

const Recorder& ActorCriticLoss::compute_gradient(
    std::optional<std::span<const std::size_t>> sequences, LossFunction losses) {
  for (SequenceBuilder* set : sets_) set->find_states();
  const auto learn_from = [&](const Chunk& chunk) {
    Workspace& workspace = workspaces_[chunk.thread];
    sequences ? select(workspace, chunk.items.of(*sequences)) : select(workspace, chunk.items);
    const auto [policy, value] = losses(forward(chunk));
    require_finite_loss(policy + value);
    const auto rows = static_cast<double>(workspace.batches.front().size());
    chunk.recorder.record(policy_loss_, policy, rows);
    chunk.recorder.record(value_loss_, value, rows);

    std::size_t samples = 0;
    for (const Minibatch& batch : workspace.batches) samples += batch.size();
    const double scale = 1 / static_cast<double>(std::max<std::size_t>(samples, 1));
    backward(chunk, scale);
    auto batch = workspace.batches.begin();
    for (const auto& extra : extra_losses_) {
      if (extra->sequences() != nullptr) extra->add_gradient(chunk, *++batch, scale);
    }
    return samples;
  };
  samples_ = chunks_.compute(sequences ? sequences->size() : sequence_count(),
                             {0, architecture_.layout().size()}, learn_from);
  return chunks_.metrics();
}

void ActorCriticLoss::optimizer_step() {
  double squared_norm = 0;
  for (std::size_t group = 0; group < architecture_.layout().groups().size(); ++group) {
    summarizer_.observe_gradient(group, chunks_.gradient());
    const double norm = sync_.apply(group, chunks_.gradient(), samples_);
    squared_norm += norm * norm;
  }
  recorder_.record(gradient_norm_, std::sqrt(squared_norm));
}

void ActorCriticLoss::persist(const Archive& archive) {
  sets_.front()->persist(archive);
  for (const auto& extra : extra_losses_) extra->persist(archive);
}

void ActorCriticLoss::select(Workspace& workspace, std::span<const std::size_t> sequences) const {
  if (sets_.size() == 1) return workspace.batches.front().select(sequences);
  Range numbers;
  for (std::size_t set = 0; set < sets_.size(); ++set) {
    numbers = {numbers.end(), sets_[set]->samples.sequence_count()};
    workspace.selected.clear();
    for (const std::size_t number : sequences) {
      if (numbers.contains(number)) workspace.selected.push_back(number - numbers.offset);
    }
    workspace.batches[set].select(workspace.selected);
  }
}

void ActorCriticLoss::select(Workspace& workspace, Range sequences) const {
  Range numbers;
  for (std::size_t set = 0; set < sets_.size(); ++set) {
    numbers = {numbers.end(), sets_[set]->samples.sequence_count()};
    const std::size_t first = std::clamp(sequences.offset, numbers.offset, numbers.end());
    const std::size_t end = std::clamp(sequences.end(), numbers.offset, numbers.end());
    workspace.batches[set].select(Range{first - numbers.offset, end - first});
  }
}

ActorCriticLoss::Outputs ActorCriticLoss::forward(const Chunk& chunk) {
  Workspace& workspace = workspaces_[chunk.thread];
  Minibatch& batch = workspace.batches.front();
  const NetworkInputs& inputs = batch.inputs();
  const ParameterView parameters = sync_.parameters();
  workspace.outputs = workspace.network->forward(parameters, inputs.in_training());
  workspace.policy.assign(workspace.outputs[0], log_std_.of(parameters.values),
                          inputs.observations);
  workspace.log_probabilities.resize(batch.size());
  workspace.policy_grads.resize(batch.size());
  workspace.value_grads.resize(batch.size());
  workspace.policy.log_probabilities(inputs.actions, workspace.log_probabilities);
  return {batch,
          workspace.log_probabilities,
          workspace.outputs[1].flat(),
          workspace.policy_grads,
          workspace.value_grads,
          chunk.recorder};
}

void ActorCriticLoss::backward(const Chunk& chunk, double scale) {
  Workspace& workspace = workspaces_[chunk.thread];
  Minibatch& batch = workspace.batches.front();
  const Progress progress = sync_.progress();
  const std::size_t rows = batch.size();
  const auto count = static_cast<double>(rows);
  if (rows > 0) chunk.recorder.record(entropy_, workspace.policy.total_entropy() / count, count);

  // The algorithm's losses are means over these rows alone, so `count` turns them into sums.
  const double rl_scale = scale * options_.rl_weight.at(progress);
  const auto policy_scale = static_cast<float>(rl_scale * count);
  const auto value_scale = static_cast<float>(rl_scale * count * options_.value_weight);
  for (float& grad : workspace.policy_grads) grad *= policy_scale;
  for (float& grad : workspace.value_grads) grad *= value_scale;
  const Matrix output_grads = workspace.output_grads.reshape(rows, workspace.policy.output_width());
  const std::span<float> log_std_grads = log_std_.of(chunk.gradient.host);
  const auto entropy_grad = static_cast<float>(-rl_scale * options_.entropy.at(progress));
  workspace.policy.backward(batch.inputs().actions, {workspace.policy_grads, entropy_grad},
                            output_grads, log_std_grads);
  for (const auto& extra : extra_losses_)
    extra->add_output_grads(chunk, {workspace.policy, batch, output_grads, log_std_grads}, scale);

  const std::array<ConstMatrix, 2> head_grads{output_grads,
                                              {workspace.value_grads.data(), rows, 1}};
  workspace.network->backward(
      auxiliary_.append_grads(head_grads, chunk, workspace.outputs, batch, scale),
      {.parameters = &chunk.gradient});
}

}  // namespace rltrain
