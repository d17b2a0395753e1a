#include "train/eval/beam_search.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace rltrain {

BeamSearch::BeamSearch(const Plan& plan, std::unique_ptr<Environment> environment,
                       std::size_t width, Heartbeat& heartbeat)
    : environment_(std::move(environment)),
      width_(width),
      heartbeat_(heartbeat),
      validator_(environment_->spaces()),
      mask_(environment_->spaces().row_layout()[Role::action_mask]),
      network_(plan.policy().architecture.make_network(
          {plan.policy().architecture.request().acting.front()})),
      policy_(plan.policy().spaces),
      step_(environment_->agents(), width) {
  hidden_states_.reshape(width, plan.policy().architecture.graph().state_width);
}

std::vector<BeamSearch::Candidate> BeamSearch::search(const ParameterView& parameters,
                                                      const Preprocessor& preprocessor, Seed seed,
                                                      const Value& item, Until until,
                                                      const std::function<void()>& on_step) {
  if (!item.is_null()) environment_->select(0, item);
  environment_->reset(0, seed, step_.view());
  const std::span<const float> observation = step_.observations.view().row(0);
  validator_.observation(observation);
  tree_.assign(1, {});
  beam_.assign(1, {.state = environment_->save(0),
                   .observation = Floats(observation.begin(), observation.end()),
                   .hidden_state = Floats(hidden_states_.view().columns)});
  // Log-probabilities only fall as steps are added, so nothing can overtake a finished leader.
  while (!beam_.front().has_ended ||
         (until == Until::all_end && !std::ranges::all_of(beam_, &Hypothesis::has_ended))) {
    on_step();
    extend(best_extensions(parameters, preprocessor), until);
  }

  std::vector<Candidate> candidates;
  for (Hypothesis& hypothesis : beam_) {
    if (!hypothesis.has_ended) continue;
    std::vector<std::size_t> actions;
    for (std::size_t at = hypothesis.last; at != 0; at = tree_[at].parent)
      actions.push_back(tree_[at].choice);
    std::ranges::reverse(actions);
    candidates.push_back(
        {std::move(actions), hypothesis.log_probability, std::move(hypothesis.encoding)});
  }
  return candidates;
}

std::vector<BeamSearch::Extension> BeamSearch::best_extensions(const ParameterView& parameters,
                                                               const Preprocessor& preprocessor) {
  const Matrix raw = step_.observations.view().slice(0, beam_.size());
  const Matrix hidden_states = hidden_states_.view().slice(0, beam_.size());
  for (std::size_t i = 0; i < beam_.size(); ++i) {
    std::ranges::copy(beam_[i].observation, raw.row(i).begin());
    std::ranges::copy(beam_[i].hidden_state, hidden_states.row(i).begin());
  }
  const std::vector<std::uint8_t> no_starts(beam_.size());
  const ConstMatrix logits =
      network_->forward(parameters, {.observations = preprocessor.observations(raw, inputs_),
                                     .packed = {.starts = no_starts, .states = hidden_states}})[0];
  if (!is_finite(logits.flat())) throw Failure("the policy's output is not finite");
  if (hidden_states.size() > 0) network_->write_states(hidden_states);
  policy_.assign(logits, {}, raw);

  std::vector<Extension> extensions;
  for (std::size_t i = 0; i < beam_.size(); ++i) {
    const Hypothesis& parent = beam_[i];
    if (parent.has_ended) extensions.push_back({parent.log_probability, 0, i, 0});
    for (std::size_t choice = 0; !parent.has_ended && choice < logits.columns; ++choice) {
      if (mask_.size > 0 && mask_.of(raw.row(i))[choice] == 0) continue;
      const auto action = static_cast<float>(choice);
      extensions.push_back({parent.log_probability + policy_.log_probability(i, {&action, 1}),
                            logits.row(i)[choice], i, choice});
    }
  }
  // The logit breaks ties, since unequal logits can round to equal probabilities.
  std::ranges::stable_sort(extensions, std::greater(), [](const Extension& extension) {
    return std::pair(extension.log_probability, extension.logit);
  });
  extensions.resize(std::min(extensions.size(), width_));
  return extensions;
}

void BeamSearch::extend(std::span<const Extension> extensions, Until until) {
  heartbeat_.beat();
  std::ranges::fill(step_.active, 0);
  for (std::size_t env_index = 0; env_index < extensions.size(); ++env_index) {
    const Hypothesis& parent = beam_[extensions[env_index].parent];
    if (parent.has_ended) continue;
    step_.active[env_index] = 1;
    environment_->load(env_index, parent.state);
    const auto action = static_cast<float>(extensions[env_index].choice);
    ActionScale().to_environment(environment_->spaces(), {&action, 1},
                                 step_.actions.view().row(env_index));
  }
  environment_->step(step_.view());
  validator_.results(step_.view());

  std::vector<Hypothesis> beam;
  for (std::size_t env_index = 0; env_index < extensions.size(); ++env_index) {
    const Extension& extension = extensions[env_index];
    Hypothesis& next = beam.emplace_back(beam_[extension.parent]);
    if (next.has_ended) continue;
    tree_.push_back({std::exchange(next.last, tree_.size()), extension.choice});
    next.log_probability = extension.log_probability;
    next.has_ended = step_.dones[env_index] != DoneType::none;
    if (next.has_ended) {
      if (until == Until::all_end && environment_->dataset() != nullptr)
        next.encoding = environment_->artifact(env_index, EpisodeArtifact::encoding).string();
      continue;
    }
    next.state = environment_->save(env_index);
    std::ranges::copy(step_.observations.view().row(env_index), next.observation.begin());
    std::ranges::copy(hidden_states_.view().row(extension.parent), next.hidden_state.begin());
  }
  beam_ = std::move(beam);
}

}  // namespace rltrain
