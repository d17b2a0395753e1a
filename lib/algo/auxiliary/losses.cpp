#include "algo/auxiliary/losses.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "net/inputs.hpp"
#include "rl/losses.hpp"

namespace rltrain {
namespace {

using TargetKind = AuxiliaryTask::TargetKind;

void write_one_hot(const AuxiliaryTask& task, float choice, std::span<float> target) {
  std::ranges::fill(target, std::isnan(choice) ? NAN : 0.0F);
  if (std::isnan(choice)) return;
  if (choice < 0 || choice >= static_cast<float>(target.size()) || choice != std::trunc(choice)) {
    throw Failure(fmt::format("{} is {}, but with {} = {} its classes go from 0 to {}", task.target,
                              choice, task.key("size"), target.size(), target.size() - 1));
  }
  target[static_cast<std::size_t>(choice)] = 1;
}

}  // namespace

AuxiliaryLosses::Workspace::Workspace(const AuxiliaryOptions& options, const Spaces& spaces)
    : grads(options.tasks().size()) {
  for (const AuxiliaryTask& task : options.tasks()) {
    std::optional<InputEncoder>& encoder = encoders.emplace_back();
    if (task.target_kind() == TargetKind::info || task.target_kind() == TargetKind::reward)
      continue;
    encoder.emplace(input_layer(task.input_name(), spaces, input_parts(spaces),
                                InputSpec::Form::features, std::nullopt),
                    spaces, spaces.row_layout());
  }
}

AuxiliaryLosses::AuxiliaryLosses(const AuxiliaryOptions& options, const LearnerContext& context)
    : sync_(context.sync), workspaces_(context.threads, options, context.spaces) {
  Range info{context.spaces.row_layout()[Role::info].offset, 0};
  for (const AuxiliaryTask& task : options.tasks()) {
    info = {info.end(), task.info_width()};
    tasks_.push_back({task, task.segments(context.spaces), info,
                      context.recorder.declare("auxiliary_" + task.name)});
  }
}

Names AuxiliaryLosses::heads_after(Names heads) const {
  for (const Task& task : tasks_) heads.push_back(task.options.head());
  return heads;
}

ConstMatrix AuxiliaryLosses::targets_of(std::size_t index, const Batch& batch,
                                        Workspace& workspace) const {
  const Task& task = tasks_[index];
  const TargetKind kind = task.options.target_kind();
  if (kind == TargetKind::reward) return {batch.rewards.data(), batch.rewards.size(), 1};
  if (kind == TargetKind::observation)
    return workspace.encoders[index]->encode({batch.observations});

  const Matrix targets =
      workspace.targets.reshape(batch.observations.rows, task.segments.back().end());
  if (kind == TargetKind::next_observation)
    std::ranges::copy(workspace.encoders[index]->encode({batch.next_observations}).flat(),
                      targets.data);
  for (std::size_t row = 0; row < targets.rows; ++row) {
    const std::span<const float> info = task.info.of(batch.observations.row(row));
    if (kind == TargetKind::next_observation) {
      if (batch.terminated[row] != 0) targets.row(row)[0] = NAN;
    } else if (task.options.loss == AuxiliaryTask::Loss::squared) {
      copy_row(info, targets.row(row).data());
    } else {
      write_one_hot(task.options, info[0], targets.row(row));
    }
  }
  return targets;
}

double AuxiliaryLosses::loss_of(const Task& task, std::span<const float> output,
                                std::span<const float> target, std::span<float> grads) {
  if (task.options.loss == AuxiliaryTask::Loss::squared)
    return value_loss({.values = output, .targets = target}, std::nullopt, grads);
  double sum = 0;
  for (const Range& softmax : task.segments)
    sum += cross_entropy(softmax.of(output), softmax.of(target), softmax.of(grads));
  const auto count = static_cast<float>(task.segments.size());
  for (float& grad : grads) grad /= count;
  return sum / count;
}

std::span<const ConstMatrix> AuxiliaryLosses::append_grads(std::span<const ConstMatrix> grads,
                                                           const Chunk& chunk,
                                                           std::span<const ConstMatrix> outputs,
                                                           const Batch& batch, double scale) {
  Workspace& workspace = workspaces_[chunk.thread];
  workspace.all_grads.assign(grads.begin(), grads.end());
  for (std::size_t index = 0; index < tasks_.size(); ++index) {
    const Task& task = tasks_[index];
    const ConstMatrix output = outputs[grads.size() + index];
    const ConstMatrix targets = targets_of(index, batch, workspace);
    const Matrix head_grads = workspace.grads[index].reshape(output.rows, output.columns);
    std::ranges::fill(head_grads.flat(), 0.0F);
    for (std::size_t row = 0; row < output.rows; ++row) {
      if (!is_finite(targets.row(row))) continue;
      const double loss = loss_of(task, output.row(row), targets.row(row), head_grads.row(row));
      require_finite_loss(loss);
      chunk.recorder.record(task.metric, loss);
    }
    const auto weight = static_cast<float>(scale * task.options.weight.at(sync_.progress()));
    simd::kernels().scale(weight, head_grads.data, head_grads.flat());
    workspace.all_grads.push_back(head_grads);
  }
  return workspace.all_grads;
}

std::span<const ConstMatrix> AuxiliaryLosses::append_grads(std::span<const ConstMatrix> grads,
                                                           const Chunk& chunk,
                                                           std::span<const ConstMatrix> outputs,
                                                           Minibatch& batch, double scale) {
  if (empty()) return grads;
  Workspace& workspace = workspaces_[chunk.thread];
  const Samples& samples = batch.samples();
  const ConstMatrix observations = batch.inputs().observations;
  const bool needs_next = std::ranges::any_of(tasks_, [](const Task& task) {
    return task.options.target_kind() == TargetKind::next_observation;
  });
  const Matrix next =
      workspace.next_observations.reshape(needs_next ? batch.size() : 0, observations.columns);
  workspace.terminated.resize(next.rows);
  for (std::size_t row = 0; row < next.rows; ++row) {
    const std::span<const float> observation = samples.next_observation(batch.sample_at(row));
    workspace.terminated[row] = observation.empty() ? 1 : 0;
    copy_row(observation, next.row(row).data());
  }
  return append_grads(grads, chunk, outputs,
                      {observations, batch.pick(samples.rewards), next, workspace.terminated},
                      scale);
}

}  // namespace rltrain
