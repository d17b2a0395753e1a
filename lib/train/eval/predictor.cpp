#include "train/eval/predictor.hpp"

#include <fmt/format.h>

#include "rl/action_scale.hpp"
#include "simd/denormals.hpp"

namespace rltrain {
namespace {

/// A policy that was trained through libtorch, or on a GPU, acts without either.
Plan plan_on_cpu(const Checkpoint& checkpoint, const Path& path) {
  return plan_of(checkpoint, path,
                 saved_layer("network = { backend = 'fused', device = 'cpu' }", "the predictor"));
}

Spaces with_mask(Spaces spaces) {
  spaces.has_action_mask = std::ranges::any_of(spaces.action, &ActionPart::is_discrete);
  spaces.has_teacher = false;
  spaces.info_width = 0;
  return spaces;
}

Spaces single_frame(const Spaces& stacked, std::size_t frames) {
  Spaces spaces = with_mask(stacked.without_state());
  if (frames == 1) return spaces;
  for (ObservationPart& part : spaces.observation) {
    if (part.shape.empty() || part.shape.front() != frames)
      throw Failure(fmt::format("the checkpoint's {} is no stack of {} frames", part.name, frames));
    part.shape.erase(part.shape.begin());
  }
  return spaces;
}

}  // namespace

Predictor::Predictor(const Checkpoint& checkpoint, const Path& path,
                     const std::optional<std::string>& name)
    : plan_(plan_on_cpu(checkpoint, path)),
      policy_(plan_.policies[plan_.find_policy(name, "`policy`")]),
      weights_(load_weights(plan_, checkpoint).policies[&policy_ - plan_.policies.data()]),
      preprocessor_(weights_.preprocessor(plan_)),
      frame_spaces_(single_frame(policy_.spaces, config().env->frame_stack)),
      network_spaces_(with_mask(policy_.spaces)),
      stacker_(frame_spaces_, config().env->frame_stack),
      stack_layout_(stacker_.spaces().row_layout()),
      network_layout_(network_spaces_.row_layout()),
      frame_validator_(frame_spaces_),
      stack_validator_(stacker_.spaces()),
      critic_(policy_),
      distribution_(network_spaces_) {
  const std::size_t memory = policy_.architecture.graph().state_width;
  const std::size_t stack = config().env->frame_stack > 1 ? stacker_.width() : 0;
  memory_columns_ = {memory + stack > 0 ? 1U : 0U, memory};
  stack_columns_ = {memory_columns_.end(), stack};
}

void Predictor::seed(Seed seed) {
  seed_ = seed;
  randoms_.clear();
}

void Predictor::prepare_row(std::size_t row, std::span<const float> frame,
                            std::span<const float> state) {
  frame_validator_.observation(frame);
  const bool is_start = state.empty() || state[0] == 0;
  const std::span<float> stack = stacks_.view().row(row);
  starts_[row] = is_start ? 1 : 0;
  copy_row(memory_columns_.of(state), memories_.view().row(row).data());
  if (!is_start && !is_finite(memory_columns_.of(state))) throw Failure("the state is not finite");
  if (is_start || stack_columns_.size == 0) {
    stacker_.start(frame, stack);
  } else {
    copy_row(stack_columns_.of(state), stack.data());
    stacker_.push(frame, stack);
    stack_validator_.parts(stack);
  }

  // The network's row also has room for what a central critic reads, which acting does not.
  const std::span<float> observation = observations_.view().row(row);
  for (std::size_t part = 0; part < stack_layout_.parts.size(); ++part)
    copy_row(stack_layout_.parts[part].of(stack),
             network_layout_.parts[part].of(observation).data());
  copy_row(stack_layout_.mask.of(stack), network_layout_.mask.of(observation).data());
}

NetworkInputs Predictor::prepare(ConstMatrix frames, ConstMatrix states) {
  check_equal(states.rows, frames.rows);
  check_equal(states.columns, state_width());
  stacks_.reshape(frames.rows, stacker_.width());
  observations_.reshape(frames.rows, network_layout_.width);
  memories_.reshape(frames.rows, memory_columns_.size);
  starts_.resize(frames.rows);
  for (std::size_t row = 0; row < frames.rows; ++row) {
    try {
      prepare_row(row, frames.row(row), states.row(row));
    } catch (const Failure& failure) {
      throw UsageError((frames.rows > 1 ? fmt::format("in row {}, ", row) : "") + failure.what());
    }
  }
  return {.observations = preprocessor_.observations(observations_.view(), normalized_),
          .packed = {.starts = starts_, .states = memories_.view()}};
}

Matrix Predictor::choose(ConstMatrix observations, Mode mode, Matrix actions) {
  const std::size_t rows = actions.rows;
  auto& [actor_rows, actor] = actors_[mode];
  if (!actor || actor_rows != rows) {
    actor = config().algorithm->make_actor({policy_.architecture, network_spaces_, rows, mode});
    actor_rows = rows;
  }
  while (randoms_.size() < rows) randoms_.emplace_back(seed_ / randoms_.size());
  active_.assign(rows, 1);
  log_probabilities_.resize(rows);
  check_equal(actor->states().size(), memories_.view().size());
  std::ranges::copy(memories_.view().flat(), actor->states().data);
  actor->act({weights_.parameters}, {.observations = observations,
                                     .active = active_,
                                     .starts = starts_,
                                     .randoms = std::span(randoms_).first(rows),
                                     .seeds = {},
                                     .progress = {},
                                     .actions = actions,
                                     .log_probabilities = log_probabilities_});
  if (!is_finite(actions.flat()))
    throw UsageError("the action is not finite: the observation is too large for the network");
  return actor->states();
}

void Predictor::act(ConstMatrix frames, Matrix states, Mode mode, Matrix actions) {
  const simd::FlushDenormals flush;
  const NetworkInputs inputs = prepare(frames, states);
  const Matrix memories = choose(inputs.observations, mode, actions);
  critic_.advance_memory({weights_.parameters}, inputs, memories);
  const bool rescales = plan_.rescales_actions();
  for (std::size_t row = 0; row < actions.rows; ++row) {
    if (rescales) reals_to_bounds(policy_.spaces, actions.row(row));
    policy_.spaces.to_environment(actions.row(row), actions.row(row));
    if (state_width() > 0) states.row(row)[0] = 1;
  }
  copy_columns(memories, 0, states, memory_columns_.offset, memory_columns_.size);
  copy_columns(stacks_.view(), 0, states, stack_columns_.offset, stack_columns_.size);
}

void Predictor::probabilities(ConstMatrix frames, ConstMatrix states, Matrix result) {
  if (network_layout_.mask.size == 0)
    throw UsageError("this policy's actions are real numbers, so no choice has a probability");
  if (!config().algorithm->capabilities().action_probabilities) {
    throw UsageError(fmt::format("{} learns the actions' values, and no probabilities",
                                 config().algorithm->kind));
  }
  const simd::FlushDenormals flush;
  if (!logits_) logits_ = policy_.architecture.make_network({"policy"});
  const NetworkInputs inputs = prepare(frames, states);
  distribution_.assign(logits_->forward({weights_.parameters}, inputs)[0],
                       log_std_range(policy_.architecture.layout()).of(weights_.parameters),
                       inputs.observations);
  for (std::size_t row = 0; row < result.rows; ++row)
    distribution_.probabilities(row, result.row(row));
}

void Predictor::values(ConstMatrix frames, ConstMatrix states, std::span<float> result) {
  critic_.require_critic(config().algorithm->kind);
  const simd::FlushDenormals flush;
  NetworkInputs inputs = prepare(frames, states);
  if (critic_.reads_actions()) {
    const Matrix actions = actions_.reshape(frames.rows, policy_.spaces.action_width());
    choose(inputs.observations, Mode::greedy, actions);
    ActionScale(policy_.spaces).to_unit(actions);
    inputs.actions = actions;
  }
  critic_.estimate({weights_.parameters}, inputs, network_layout_.mask, result);
}

}  // namespace rltrain
