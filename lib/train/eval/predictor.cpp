#include "train/eval/predictor.hpp"

#include <fmt/format.h>

#include "rl/spaces/action_scale.hpp"
#include "simd/denormals.hpp"

namespace rltrain {
namespace {

/// A policy that was trained through libtorch, or on a GPU, acts without either.
Plan plan_on_cpu(const Checkpoint& checkpoint, const Path& path,
                 const std::optional<std::string>& python) {
  Value overrides = saved_layer("network = { backend = 'fused', device = 'cpu' }", "the predictor");
  const bool has_modules = std::ranges::any_of(checkpoint.spaces, [](const PolicySpaces& policy) {
    return !policy.modules.members().empty();
  });
  if (python && has_modules) overrides.find("network")->set("python", *python);
  return plan_of(checkpoint, path, overrides, python && has_modules);
}

Spaces with_mask(const Spaces& trained) {
  Spaces spaces = trained.only({Role::acting, Role::privileged});
  spaces.has_action_mask = std::ranges::any_of(spaces.action, &ActionPart::is_discrete);
  return spaces;
}

Spaces single_frame(const Spaces& stacked, std::size_t frames) {
  Spaces spaces = with_mask(stacked.for_acting());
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
                     const std::optional<std::string>& name,
                     const std::optional<std::string>& python)
    : plan_(plan_on_cpu(checkpoint, path, python)),
      policy_(plan_.policies[plan_.find_policy(name, "`policy`")]),
      weights_(load_weights(plan_, checkpoint).policies[&policy_ - plan_.policies.data()]),
      preprocessor_(weights_.preprocessor(plan_)),
      frame_spaces_(single_frame(policy_.spaces, config().env->frame_stack)),
      network_spaces_(with_mask(policy_.spaces)),
      stacker_(frame_spaces_, config().env->frame_stack),
      network_layout_(network_spaces_.row_layout()),
      to_network_(stacker_.spaces(), network_spaces_),
      frame_validator_(frame_spaces_),
      stack_validator_(stacker_.spaces()),
      distribution_(network_spaces_) {
  const std::size_t recurrent_width = policy_.architecture.graph().state_width;
  const std::size_t stack_width = config().env->frame_stack > 1 ? stacker_.width() : 0;
  recurrent_columns_ = {recurrent_width + stack_width > 0 ? 1U : 0U, recurrent_width};
  stack_columns_ = {recurrent_columns_.end(), stack_width};

  if (!policy_.spaces.has_privileged_parts()) readout_ = config().algorithm->value_readout();
  if (!readout_) return;
  const Architecture& architecture = policy_.architecture;
  critic_ = architecture.make_network(readout_->heads);
  Names recurrent = architecture.graph().subgraph(readout_->heads).recurrent_layers();
  const Graph acting = architecture.greedy_subgraph();
  std::erase_if(recurrent,
                [&](const std::string& layer) { return acting.find(layer).has_value(); });
  if (!recurrent.empty()) recurrent_critic_ = architecture.make_network(recurrent);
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
  copy_row(recurrent_columns_.of(state), recurrent_states_.view().row(row).data());
  if (!is_start && !is_finite(recurrent_columns_.of(state)))
    throw Failure("the state is not finite");
  if (is_start || stack_columns_.size == 0) {
    stacker_.start(frame, stack);
  } else {
    copy_row(stack_columns_.of(state), stack.data());
    stacker_.push(frame, stack);
    stack_validator_.parts(stack);
  }

  to_network_.copy(stack, observations_.view().row(row));
}

NetworkInputs Predictor::prepare(ConstMatrix frames, ConstMatrix states) {
  check_equal(states.rows, frames.rows);
  check_equal(states.columns, state_width());
  stacks_.reshape(frames.rows, stacker_.width());
  observations_.reshape(frames.rows, network_layout_.width);
  recurrent_states_.reshape(frames.rows, recurrent_columns_.size);
  starts_.resize(frames.rows);
  for (std::size_t row = 0; row < frames.rows; ++row) {
    try {
      prepare_row(row, frames.row(row), states.row(row));
    } catch (const Failure& failure) {
      throw UsageError((frames.rows > 1 ? fmt::format("in row {}, ", row) : "") + failure.what());
    }
  }
  return {.observations = preprocessor_.observations(observations_.view(), normalized_),
          .packed = {.starts = starts_, .states = recurrent_states_.view()}};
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
  check_equal(actor->states().size(), recurrent_states_.view().size());
  std::ranges::copy(recurrent_states_.view().flat(), actor->states().data);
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
  const Matrix recurrent_states = choose(inputs.observations, mode, actions);
  if (recurrent_critic_) {
    recurrent_critic_->forward({weights_.parameters}, inputs);
    recurrent_critic_->write_states(recurrent_states);
  }
  for (std::size_t row = 0; row < actions.rows; ++row) {
    policy_.action_scale.to_environment(policy_.spaces, actions.row(row), actions.row(row));
    if (state_width() > 0) states.row(row)[0] = 1;
  }
  copy_columns(recurrent_states, 0, states, recurrent_columns_.offset, recurrent_columns_.size);
  copy_columns(stacks_.view(), 0, states, stack_columns_.offset, stack_columns_.size);
}

void Predictor::probabilities(ConstMatrix frames, ConstMatrix states, Matrix result) {
  if (network_layout_[Role::action_mask].size == 0)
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
  if (policy_.spaces.has_privileged_parts()) {
    throw UsageError(
        "this policy's critic also reads a state (privileged or agents.central_critic), so what "
        "the policy observes gives no value");
  }
  if (!readout_)
    throw UsageError(config().algorithm->kind + " has no critic, so it gives no value");
  const simd::FlushDenormals flush;
  NetworkInputs inputs = prepare(frames, states);
  if (readout_->reads_actions) {
    const Matrix actions = actions_.reshape(frames.rows, policy_.spaces.action_width());
    choose(inputs.observations, Mode::greedy, actions);
    ActionScale(policy_.spaces).to_unit(actions);
    inputs.actions = actions;
  }
  const std::span<const ConstMatrix> outputs = critic_->forward({weights_.parameters}, inputs);
  for (std::size_t row = 0; row < result.size(); ++row) {
    const auto mask = network_layout_[Role::action_mask].of(inputs.observations.row(row));
    result[row] =
        static_cast<float>(readout_->value(outputs, row, mask) / preprocessor_.support_scale());
  }
}

}  // namespace rltrain
