#include "train/stepper.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace rltrain {
namespace {

/// Every slot's state end to end, and the size of each.
void persist_slots(const Archive& archive, Environment& environment, std::size_t slots) {
  std::string states;
  std::vector<std::size_t> sizes(slots);
  for (std::size_t slot = 0; slot < slots && !archive.is_loading(); ++slot) {
    const std::string state = environment.save(slot);
    states += state;
    sizes[slot] = state.size();
  }
  archive.blob("states", states);
  archive.array("state_sizes", sizes);
  std::string_view rest = states;
  for (std::size_t slot = 0; slot < slots && archive.is_loading(); ++slot) {
    if (sizes[slot] > rest.size())
      throw Failure("the checkpoint's environment states are incomplete");
    environment.load(slot, rest.substr(0, sizes[slot]));
    rest.remove_prefix(sizes[slot]);
  }
}

}  // namespace

Stepper::Stepper(std::unique_ptr<Environment> environment, std::string id, std::size_t slots,
                 Heartbeat& heartbeat)
    : rollout(environment->spaces(), slots),
      active(slots, 1),
      environment_(std::move(environment)),
      id_(std::move(id)),
      guard_(spaces()),
      heartbeat_(heartbeat),
      randoms_(slots),
      total_rewards_(slots),
      lengths_(slots) {
  actual_actions_.reshape(slots, spaces().action_width());
  final_observations_.reshape(slots, spaces().observation_width());
  ended_.reserve(slots);
}

template <class Call>
void Stepper::visit(const char* occasion, Call call) {
  heartbeat_.beat();
  heartbeat_.visit(id_.c_str(), steps_);
  try {
    call();
  } catch (const Failure& failure) {
    throw Failure(fmt::format("{} failed {} step {}: {}", id_, occasion, steps_, failure.what()));
  }
  heartbeat_.visit(nullptr, steps_);
}

void Stepper::reset(std::size_t slot, Seed seed, std::optional<std::size_t> item) {
  visit("in a reset after", [&] {
    const std::span<float> observation = rollout.latest_observations().row(slot);
    if (item) environment_->select(slot, *item);
    environment_->reset(slot, environment_seed(seed), observation);
    guard_.observation(observation);
  });
  randoms_[slot] = Random(seed / "actions");
  total_rewards_[slot] = 0;
  lengths_[slot] = 0;
}

void Stepper::decide(Actor& actor, const ParameterView& parameters,
                     const Preprocessor& preprocessor, Progress progress) {
  moment_ = rollout.append();
  for (std::size_t slot = 0; slot < lengths_.size(); ++slot)
    moment_.starts[slot] = lengths_[slot] == 0 ? 1 : 0;
  actor.act(parameters, {.observations = preprocessor.observations(moment_.observations, inputs_),
                         .active = active,
                         .starts = moment_.starts,
                         .randoms = randoms_,
                         .seeds = moment_.seeds,
                         .progress = progress,
                         .actions = moment_.actions,
                         .log_probabilities = moment_.log_probabilities});
}

std::span<const Stepper::Episode> Stepper::step() {
  const Spaces& spaces = this->spaces();
  for (std::size_t slot = 0; slot < active.size(); ++slot) {
    if (active[slot] != 0) {
      if (!is_finite(moment_.actions.row(slot)))
        throw Failure("the policy chose an action that is not finite: training has diverged");
      spaces.to_environment(moment_.actions.row(slot), actual_actions_.view().row(slot));
    } else {
      std::ranges::copy(moment_.observations.row(slot),
                        moment_.next_observations.row(slot).begin());
    }
  }
  const BatchStep step{.active = active,
                       .actions = actual_actions_.view(),
                       .rewards = moment_.rewards,
                       .endings = moment_.endings,
                       .observations = moment_.next_observations,
                       .final_observations = final_observations_.view()};
  ++steps_;
  visit("at", [&] {
    environment_->step(step);
    guard_.results(step);
  });

  ended_.clear();
  for (std::size_t slot = 0; slot < active.size(); ++slot) {
    if (active[slot] == 0) continue;
    ++rollout.lengths[slot];
    total_rewards_[slot] += step.rewards[slot];
    lengths_[slot] += 1;
    if (step.endings[slot] == Ending::none) continue;
    rollout.keep_final_observation(slot, step.final_observations.row(slot));
    ended_.push_back(
        {slot, std::exchange(total_rewards_[slot], 0), std::exchange(lengths_[slot], 0)});
  }
  return ended_;
}

Value Stepper::metrics(std::size_t slot) {
  Value metrics;
  visit("after", [&] { metrics = environment_->metrics(slot); });
  return metrics;
}

void Stepper::persist(const Archive& archive) {
  archive.scalar("steps", steps_);
  if (!can_save()) return;
  persist_slots(archive, *environment_, active.size());
  const Matrix observations = rollout.latest_observations();
  archive.tensor("observations", observations.flat(), {observations.rows, observations.columns});
  archive.array("action_randoms", randoms_);
  archive.array("episode_returns", total_rewards_);
  archive.array("episode_lengths", lengths_);
}

}  // namespace rltrain
