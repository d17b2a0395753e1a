#include "env/agents/runner.hpp"

#include <cmath>
#include <utility>

#include "env/env_states.hpp"
#include "env/random_player.hpp"
#include "rl/action_scale.hpp"

namespace rltrain {

AgentRunner::AgentRunner(std::unique_ptr<MultiAgentEnvironment> environment, std::string id,
                         std::size_t num_envs, Heartbeat& heartbeat)
    : environment_(std::move(environment)),
      calls_(std::move(id), heartbeat),
      turn_(agents(), num_envs),
      open_{.is_open = std::vector<std::uint8_t>(seat_count()),
            .starts = std::vector<std::uint8_t>(seat_count()),
            .observations = turn_.observations,
            .actions = turn_.actions,
            .log_probabilities = std::vector<float>(seat_count()),
            .seeds = std::vector<std::uint64_t>(seat_count()),
            .rewards = std::vector<double>(seat_count())},
      randoms_(seat_count()),
      is_at_start_(seat_count()),
      has_taken_part_(seat_count()),
      returns_(seat_count()),
      ended_returns_(seat_count()),
      lengths_(num_envs) {
  rules_ = derive_from_spaces(agents(), [](const Spaces& spaces) {
    return Rules{spaces.row_layout(), spaces.action_width(), StepValidator(spaces)};
  });
  completed_.reserve(seat_count());
  ended_.reserve(num_envs);
}

void AgentRunner::reset(std::size_t env_index, Seed seed) {
  const Range seats = seats_of(env_index);
  for (std::size_t seat = seats.offset; seat < seats.end(); ++seat) {
    randoms_[seat] = Random(seed / "actions" / agent_of(seat));
    is_at_start_[seat] = 1;
    open_.is_open[seat] = has_taken_part_[seat] = 0;
    returns_[seat] = turn_.rewards[seat] = 0;
    turn_.dones[seat] = DoneType::none;
  }
  lengths_[env_index] = 0;
  calls_.run("in a reset after", [&] {
    environment_->reset(env_index, seed / "environment", turn_.view());
    validate(env_index);
  });
}

void AgentRunner::choose(std::size_t seat, const Choice& choice) {
  if (!is_finite(choice.action))
    throw Failure("the policy chose an action that is not finite: training has diverged");
  open_.is_open[seat] = has_taken_part_[seat] = 1;
  open_.starts[seat] = std::exchange(is_at_start_[seat], 0);
  copy_row(observation(seat), open_.observations.view().row(seat).data());
  copy_row(choice.action, open_.actions.view().row(seat).data());
  open_.log_probabilities[seat] = choice.log_probability;
  open_.seeds[seat] = choice.seed;
  open_.rewards[seat] = 0;

  const std::span<float> action = turn_.actions.view().row(seat).first(choice.action.size());
  copy_row(open_.actions.view().row(seat).first(action.size()), action.data());
  if (choice.rescaled_to != nullptr) reals_to_bounds(*choice.rescaled_to, action);
  agents()[agent_of(seat)].spaces->to_environment(action, action);
}

void AgentRunner::choose_at_random(std::size_t seat) {
  const std::span<float> action =
      turn_.actions.view().row(seat).first(rules_[agent_of(seat)]->action_width);
  draw_action(*agents()[agent_of(seat)].spaces, action_mask(seat), randoms_[seat], action);
  choose(seat, {action});
}

std::size_t AgentRunner::step() {
  std::size_t decisions = 0;
  for (std::size_t seat = 0; seat < seat_count(); ++seat) decisions += must_act(seat) ? 1 : 0;
  ++calls_.steps;
  calls_.run("at", [&] {
    environment_->step(turn_.view());
    for (std::size_t env_index = 0; env_index < num_envs(); ++env_index) {
      if (turn_.active[env_index] != 0) validate(env_index);
    }
  });

  completed_.clear();
  ended_.clear();
  for (std::size_t env_index = 0; env_index < num_envs(); ++env_index) {
    if (turn_.active[env_index] == 0) continue;
    const Range seats = seats_of(env_index);
    for (std::size_t seat = seats.offset; seat < seats.end(); ++seat) take_results(seat);
    lengths_[env_index] += 1;
    if (turn_.is_over[env_index] != 0) end_episode(env_index);
  }
  return decisions;
}

std::size_t AgentRunner::step_at_random() {
  for (std::size_t seat = 0; seat < seat_count(); ++seat) {
    if (must_act(seat)) choose_at_random(seat);
  }
  return step();
}

void AgentRunner::validate(std::size_t env_index) const {
  const Range seats = seats_of(env_index);
  if (std::ranges::none_of(seats.of(turn_.has_turn), std::identity()))
    throw Failure("an episode has no agent that can act");
  for (std::size_t seat = seats.offset; seat < seats.end(); ++seat) {
    const StepValidator& validator = rules_[agent_of(seat)]->validator;
    try {
      StepValidator::reward(turn_.rewards[seat]);
      if (turn_.dones[seat] == DoneType::truncated)
        validator.parts(turn_.final_observations.view().row(seat));
      if (turn_.has_turn[seat] != 0) validator.observation(observation(seat));
    } catch (const Failure& failure) {
      throw Failure(fmt::format("for {}, {}", agents()[agent_of(seat)].name, failure.what()));
    }
  }
}

void AgentRunner::take_results(std::size_t seat) {
  const DoneType done = turn_.dones[seat];
  returns_[seat] += turn_.rewards[seat];
  open_.rewards[seat] += turn_.rewards[seat];
  if (done != DoneType::none) is_at_start_[seat] = has_taken_part_[seat] = 1;
  if (open_.is_open[seat] == 0 || (done == DoneType::none && turn_.has_turn[seat] == 0)) return;

  open_.is_open[seat] = 0;
  const Rules& rules = *rules_[agent_of(seat)];
  const std::span<const float> before =
      open_.observations.view().row(seat).first(rules.layout.width);
  const std::span<const float> after = done == DoneType::none        ? observation(seat)
                                       : done == DoneType::truncated ? final_observation(seat)
                                                                     : before;
  const Transition transition{.observation = before,
                              .starts = open_.starts[seat] != 0,
                              .action = open_.actions.view().row(seat).first(rules.action_width),
                              .reward = open_.rewards[seat],
                              .done = done,
                              .next_observation = after};
  completed_.push_back({seat, {transition, open_.log_probabilities[seat], open_.seeds[seat]}});
}

// Out of turn, a game's mask may forbid everything. Bootstrapping needs some action to value.
std::span<const float> AgentRunner::final_observation(std::size_t seat) {
  const RowLayout& layout = rules_[agent_of(seat)]->layout;
  const std::span<float> row = turn_.final_observations.view().row(seat).first(layout.width);
  const std::span<float> mask = layout.mask.of(row);
  if (std::ranges::count(mask, 0.0F) == std::ssize(mask)) std::ranges::fill(mask, 1.0F);
  return row;
}

void AgentRunner::end_episode(std::size_t env_index) {
  const Range seats = seats_of(env_index);
  for (std::size_t seat = seats.offset; seat < seats.end(); ++seat) {
    check(open_.is_open[seat] == 0, "every agent is done by the end of its episode");
    ended_returns_[seat] = std::exchange(has_taken_part_[seat], 0) != 0 ? returns_[seat] : NAN;
    returns_[seat] = 0;
  }
  ended_.push_back({env_index, std::exchange(lengths_[env_index], 0), seats.of(ended_returns_)});
}

Value AgentRunner::metrics(std::size_t env_index) {
  Value metrics;
  calls_.run("after", [&] { metrics = environment_->metrics(env_index); });
  return metrics;
}

void AgentRunner::persist(const Archive& archive) {
  archive.scalar("steps", calls_.steps);
  if (!environment_->can_save()) return;
  persist_env_states(archive, *environment_, num_envs());
  archive.array("has_turn", turn_.has_turn);
  archive.array("observations", turn_.observations.view().flat());
  archive.array("action_randoms", randoms_);
  archive.array("is_at_start", is_at_start_);
  archive.array("has_taken_part", has_taken_part_);
  archive.array("episode_returns", returns_);
  archive.array("episode_lengths", lengths_);
  const Archive open = archive.within("open_steps");
  open.array("is_open", open_.is_open);
  open.array("starts", open_.starts);
  open.array("observations", open_.observations.view().flat());
  open.array("actions", open_.actions.view().flat());
  open.array("log_probabilities", open_.log_probabilities);
  open.array("seeds", open_.seeds);
  open.array("rewards", open_.rewards);
}

double mean_return(const AgentRunner::Episode& episode, FunctionRef<bool(std::size_t)> counts) {
  double sum = 0, count = 0;
  for (std::size_t agent = 0; agent < episode.returns.size(); ++agent) {
    if (std::isnan(episode.returns[agent]) || !counts(agent)) continue;
    sum += episode.returns[agent];
    count += 1;
  }
  return count > 0 ? sum / count : NAN;
}

double lead_of(std::size_t agent, const AgentRunner::Episode& episode) {
  const auto total = [&](std::size_t own) {
    return std::isnan(episode.returns[own]) ? 0 : episode.returns[own];
  };
  return total(agent) - total(1 - agent);
}

}  // namespace rltrain
