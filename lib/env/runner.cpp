#include "env/runner.hpp"

#include <cmath>
#include <utility>

#include "rl/spaces/random_action.hpp"

namespace rltrain {
namespace {

std::vector<Team> group_by_spaces(const Agents& agents) {
  std::vector<Team> teams;
  const auto numbers = derive_from_spaces(agents, [&](const Spaces&) {
    teams.emplace_back();
    return teams.size() - 1;
  });
  for (std::size_t agent = 0; agent < agents.size(); ++agent)
    teams[*numbers[agent]].push_back(agent);
  return teams;
}

/// No action follows a final observation, so the `info` that came with it would never be a target.
/// So the last step inherits any `info` values that its own observation lacks.
void inherit_info(Range info, std::span<const float> final, std::span<float> last) {
  for (std::size_t i = info.offset; i < info.end(); ++i) {
    if (std::isnan(last[i])) last[i] = final[i];
  }
}

}  // namespace

Runner::Runner(std::unique_ptr<Environment> environment, std::string id, std::size_t num_envs,
               Heartbeat& heartbeat, std::vector<Team> teams)
    : environment_(std::move(environment)),
      calls_(std::move(id), heartbeat),
      rules_(derive_from_spaces(agents(),
                                [](const Spaces& spaces) {
                                  return Rules{spaces.row_layout(), spaces.action_width(),
                                               StepValidator(spaces)};
                                })),
      buffers_(agents(), num_envs),
      lengths_(num_envs),
      places_(seat_count()),
      randoms_(seat_count()),
      is_recorded_(seat_count(), 1),
      is_at_start_(seat_count()),
      has_taken_part_(seat_count()),
      is_open_(seat_count()),
      returns_(seat_count()),
      ended_returns_(seat_count()),
      open_steps_(step_columns(RowWidths(agents()).observation, RowWidths(agents()).action)) {
  for (const Team& team : teams.empty() ? group_by_spaces(agents()) : teams) {
    for (std::size_t index = 0; index < num_envs * team.size(); ++index)
      places_[seat(index / team.size(), team[index % team.size()])] = {rollouts_.size(), index};
    rollouts_.emplace_back(*agents()[team.front()].spaces, num_envs * team.size());
  }
  is_in_place() ? void(buffers_.observations = {}) : open_steps_.resize(seat_count());
  ended_.reserve(num_envs);
}

Matrix Runner::latest_observations() {
  if (!is_in_place()) return buffers_.observations.view();
  return rows_ ? rows_->observations : rollouts_.front().latest_observations();
}

std::span<const float> Runner::observation(std::size_t seat) const {
  return const_cast<Runner&>(*this).latest_observations().row(seat).first(
      rules_[agent_of(seat)]->layout.width);
}

void Runner::reset(std::size_t env_index, Seed seed, const Value& episode) {
  BatchStep step = buffers_.view();
  step.observations = latest_observations();
  step.for_each_seat(env_index, [&](std::size_t seat, std::size_t agent) {
    randoms_[seat] =
        Random(is_multi_agent(agents()) ? action_seed(seed) / agent : action_seed(seed));
    is_at_start_[seat] = 1;
    is_open_[seat] = has_taken_part_[seat] = 0;
    returns_[seat] = step.rewards[seat] = 0;
    step.dones[seat] = DoneType::none;
  });
  lengths_[env_index] = 0;
  calls_.run("in a reset after", [&] {
    if (!episode.is_null()) environment_->select(env_index, episode);
    environment_->reset(env_index, environment_seed(seed), step);
    validate(env_index, step);
  });
}

const Rollout::Step& Runner::rows() {
  if (!rows_) {
    rows_ = rollouts_.front().append();
    std::ranges::copy(is_at_start_, rows_->starts.begin());
  }
  return *rows_;
}

void Runner::send(std::size_t first_seat, ConstMatrix actions, const ActionScale& scale) {
  if (!is_finite(actions.flat()))
    throw Failure("the policy chose an action that is not finite: training has diverged");
  scale.to_environment(
      *agents()[is_in_place() ? 0 : agent_of(first_seat)].spaces, actions,
      {buffers_.actions.view().row(first_seat).data(), actions.rows, actions.columns});
}

void Runner::choose(std::size_t seat, std::span<const float> action, const ActionScale& scale) {
  if (is_in_place()) {
    copy_row(action, rows().actions.row(seat).data());
  } else {
    is_open_[seat] = has_taken_part_[seat] = 1;
    copy_row(observation(seat), open_steps_[column::observations].row(seat).data());
    copy_row(action, open_steps_[column::actions].row(seat).data());
    cell(column::starts, seat) = std::exchange(is_at_start_[seat], 0);
    cell(column::rewards, seat) = 0;
  }
  send(seat, {action.data(), 1, action.size()}, scale);
}

void Runner::choose_all(const ActionScale& scale) {
  const std::span<const std::uint8_t> active = buffers_.active;
  for (auto first = std::ranges::find(active, 1); first != active.end();) {
    const auto end = std::find(first, active.end(), 0);
    const auto seat = static_cast<std::size_t>(first - active.begin());
    send(seat, rows_->actions.slice(seat, static_cast<std::size_t>(end - first)), scale);
    first = std::find(end, active.end(), 1);
  }
}

void Runner::choose_at_random(std::size_t seat) {
  const std::span<float> action =
      buffers_.actions.view().row(seat).first(rules_[agent_of(seat)]->action_width);
  draw_action(*agents()[agent_of(seat)].spaces, annotation(seat, Role::action_mask), randoms_[seat],
              action);
  choose(seat, action);
}

std::size_t Runner::step() {
  BatchStep step = buffers_.view();
  std::size_t decisions = 0;
  if (is_in_place()) {
    step.rewards = rows().rewards;
    step.dones = rows().dones;
    step.observations = rows().next_observations;
  } else {
    step.for_each_seat([&](std::size_t seat, std::size_t) { decisions += step.has_turn[seat]; });
  }
  ++calls_.steps;
  calls_.run("at", [&] {
    environment_->step(step);
    if (is_in_place()) return rules_.front()->validator.results(step);
    for (std::size_t env_index = 0; env_index < num_envs(); ++env_index) {
      if (step.active[env_index] != 0) validate(env_index, step);
    }
  });
  ended_.clear();
  if (is_in_place()) return record_in_place(step);
  record_open_steps(step);
  return decisions;
}

std::size_t Runner::step_at_random() {
  for (std::size_t seat = 0; seat < seat_count(); ++seat) {
    if (must_act(seat)) choose_at_random(seat);
  }
  return step();
}

void Runner::validate(std::size_t env_index, const BatchStep& step) const {
  if (std::ranges::none_of(step.seats(env_index).of(step.has_turn), std::identity()))
    throw Failure("an episode has no agent that can act");
  step.for_each_seat(env_index, [&](std::size_t seat, std::size_t agent) {
    try {
      rules_[agent]->validator.result(step, seat);
      if (is_open_[seat] != 0 && step.is_over(env_index) && step.dones[seat] == DoneType::none)
        throw Failure("the episode ended with no termination or truncation");
    } catch (const Failure& failure) {
      if (!is_multi_agent(agents())) throw;
      throw Failure(fmt::format("for {}, {}", agents()[agent].name, failure.what()));
    }
  });
}

std::size_t Runner::record_in_place(const BatchStep& step) {
  Rollout& rollout = rollouts_.front();
  const Matrix acted_on = std::exchange(rows_, std::nullopt)->observations;
  std::size_t steps = 0;
  for (std::size_t seat = 0; seat < seat_count(); ++seat) {
    if (step.active[seat] == 0) {
      copy_row(acted_on.row(seat), step.observations.row(seat).data());
      continue;
    }
    const DoneType done = step.dones[seat];
    const std::size_t counts = is_void(done) ? 0 : 1;
    ++rollout.lengths[seat];
    steps += counts;
    lengths_[seat] += static_cast<double>(counts);
    returns_[seat] += step.rewards[seat];
    is_at_start_[seat] = done != DoneType::none ? 1 : 0;
    if (done == DoneType::none) continue;

    has_void_steps_ |= is_void(done);
    const std::span<const float> final = step.final_observations.row(seat);
    inherit_info(rules_.front()->layout[Role::info], final, acted_on.row(seat));
    rollout.keep_final_observation(seat, final);
    if (done == DoneType::reset) continue;
    ended_returns_[seat] = std::exchange(returns_[seat], 0);
    ended_.push_back({seat, std::exchange(lengths_[seat], 0), {&ended_returns_[seat], 1}});
  }
  return steps;
}

void Runner::record_open_steps(const BatchStep& step) {
  step.for_each_seat([&](std::size_t seat, std::size_t) {
    const DoneType done = step.dones[seat];
    returns_[seat] += step.rewards[seat];
    cell(column::rewards, seat) += step.rewards[seat];
    if (done != DoneType::none) is_at_start_[seat] = 1;
    if (step.rewards[seat] != 0 || (done != DoneType::none && !is_void(done)))
      has_taken_part_[seat] = 1;
    if (is_open_[seat] != 0 && (done != DoneType::none || step.has_turn[seat] != 0))
      close_step(seat, step);
  });
  for (std::size_t env_index = 0; env_index < num_envs(); ++env_index) {
    if (step.active[env_index] == 0) continue;
    lengths_[env_index] += 1;
    if (!step.is_over(env_index)) continue;
    step.for_each_seat(env_index, [&](std::size_t seat, std::size_t) {
      ended_returns_[seat] = std::exchange(has_taken_part_[seat], 0) != 0 ? returns_[seat] : NAN;
      returns_[seat] = 0;
    });
    ended_.push_back({env_index, std::exchange(lengths_[env_index], 0),
                      step.seats(env_index).of(ended_returns_)});
  }
}

void Runner::close_step(std::size_t seat, const BatchStep& step) {
  is_open_[seat] = 0;
  if (is_recorded_[seat] == 0) return;
  const DoneType done = cell(column::dones, seat) = step.dones[seat];
  const RowLayout& layout = rules_[agent_of(seat)]->layout;
  const std::span<float> next =
      (done == DoneType::none ? step.observations : step.final_observations)
          .row(seat)
          .first(layout.width);
  if (done != DoneType::none) {
    // Out of turn, a game's mask may forbid everything. Bootstrapping needs some action to value.
    const std::span<float> mask = layout[Role::action_mask].of(next);
    if (std::ranges::count(mask, 0.0F) == std::ssize(mask)) std::ranges::fill(mask, 1.0F);
    inherit_info(layout[Role::info], next, open_steps_[column::observations].row(seat));
  }
  has_void_steps_ |= is_void(done);
  rollouts_[places_[seat].team].add(places_[seat].index, open_steps_, seat, next);
  cell(column::dones, seat) = DoneType::none;
}

Value Runner::metrics(std::size_t env_index) {
  Value metrics;
  calls_.run("after", [&] { metrics = environment_->metrics(env_index); });
  return metrics;
}

void Runner::restart() {
  for (Rollout& rollout : rollouts_) rollout.restart();
  has_void_steps_ = false;
}

void Runner::drop_void_steps() {
  if (!std::exchange(has_void_steps_, false)) return;
  for (Rollout& rollout : rollouts_) rollout.drop_void_steps();
}

void Runner::drain(FunctionRef<void(std::size_t, const Transition&)> visit) {
  for (std::size_t seat = 0; seat < seat_count(); ++seat) {
    const auto [team, index] = places_[seat];
    for (std::size_t t = 0; t < rollouts_[team].lengths[index]; ++t)
      visit(seat, rollouts_[team].transition(t, index));
  }
  restart();
}

void Runner::persist(const Archive& archive) {
  archive.scalar("steps", calls_.steps);
  if (archive.is_loading()) restoration_ = {false, "its state was not saved"};
  if (!environment_->can_save() || (archive.is_loading() && !archive.contains("states"))) return;
  persist_states(archive);
  if (archive.is_loading()) restoration_ = environment_->finish_loading();
  archive.array("observations", latest_observations().flat());
  archive.array("action_randoms", randoms_);
  archive.array("is_at_start", is_at_start_);
  archive.array("episode_returns", returns_);
  archive.array("episode_lengths", lengths_);
  if (is_in_place()) return;
  archive.array("has_turn", buffers_.has_turn);
  archive.array("has_taken_part", has_taken_part_);
  archive.array("open_steps.is_open", is_open_);
  open_steps_.persist(archive.within("open_steps"));
}

/// The copies' states are concatenated, beside the size of each.
void Runner::persist_states(const Archive& archive) {
  std::string states;
  std::vector<std::size_t> sizes(num_envs());
  for (std::size_t env_index = 0; env_index < num_envs() && !archive.is_loading(); ++env_index) {
    const std::string state = environment_->save(env_index);
    states += state;
    sizes[env_index] = state.size();
  }
  archive.blob("states", states);
  archive.array("state_sizes", sizes);
  std::string_view rest = states;
  for (std::size_t env_index = 0; env_index < num_envs() && archive.is_loading(); ++env_index) {
    if (sizes[env_index] > rest.size())
      throw Failure("the checkpoint's environment states are incomplete");
    environment_->load(env_index, rest.substr(0, sizes[env_index]));
    rest.remove_prefix(sizes[env_index]);
  }
}

double mean_return(const Runner::Episode& episode, FunctionRef<bool(std::size_t)> counts) {
  double sum = 0, count = 0;
  for (std::size_t agent = 0; agent < episode.returns.size(); ++agent) {
    if (std::isnan(episode.returns[agent]) || !counts(agent)) continue;
    sum += episode.returns[agent];
    count += 1;
  }
  return count > 0 ? sum / count : NAN;
}

double lead_of(std::size_t agent, const Runner::Episode& episode) {
  const auto total = [&](std::size_t player) {
    return std::isnan(episode.returns[player]) ? 0 : episode.returns[player];
  };
  return total(agent) - total(1 - agent);
}

}  // namespace rltrain
