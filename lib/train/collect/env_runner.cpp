#include "train/collect/env_runner.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "env/env_states.hpp"

namespace rltrain {

EnvRunner::EnvRunner(std::unique_ptr<Environment> environment, std::string id, std::size_t num_envs,
                     Heartbeat& heartbeat)
    : rollout(environment->spaces(), num_envs),
      active(num_envs, 1),
      environment_(std::move(environment)),
      validator_(spaces()),
      calls_(std::move(id), heartbeat),
      randoms_(num_envs),
      total_rewards_(num_envs),
      lengths_(num_envs) {
  env_actions_.reshape(num_envs, spaces().action_width());
  final_observations_.reshape(num_envs, spaces().observation_width());
  ended_.reserve(num_envs);
}

void EnvRunner::reset(std::size_t env_index, Seed seed, std::optional<std::size_t> item) {
  calls_.run("in a reset after", [&] {
    const std::span<float> observation = rollout.latest_observations().row(env_index);
    if (item) environment_->select(env_index, *item);
    environment_->reset(env_index, environment_seed(seed), observation);
    validator_.observation(observation);
  });
  randoms_[env_index] = action_random(seed);
  total_rewards_[env_index] = 0;
  lengths_[env_index] = 0;
}

void EnvRunner::choose_actions(Actor& actor, const ParameterView& parameters,
                               const Preprocessor& preprocessor, Progress progress) {
  current_step_ = rollout.append();
  for (std::size_t env_index = 0; env_index < lengths_.size(); ++env_index)
    current_step_.starts[env_index] = is_at_start(env_index) ? 1 : 0;
  actor.act(parameters,
            {.observations = preprocessor.observations(current_step_.observations, inputs_),
             .active = active,
             .starts = current_step_.starts,
             .randoms = randoms_,
             .seeds = current_step_.seeds,
             .progress = progress,
             .actions = current_step_.actions,
             .log_probabilities = current_step_.log_probabilities});
}

std::span<const EnvRunner::Episode> EnvRunner::step() {
  const Spaces& spaces = this->spaces();
  for (std::size_t env_index = 0; env_index < active.size(); ++env_index) {
    if (active[env_index] != 0) {
      if (!is_finite(current_step_.actions.row(env_index)))
        throw Failure("the policy chose an action that is not finite: training has diverged");
      spaces.to_environment(current_step_.actions.row(env_index),
                            env_actions_.view().row(env_index));
    } else {
      std::ranges::copy(current_step_.observations.row(env_index),
                        current_step_.next_observations.row(env_index).begin());
    }
  }
  const BatchStep step{.active = active,
                       .actions = env_actions_.view(),
                       .rewards = current_step_.rewards,
                       .dones = current_step_.dones,
                       .observations = current_step_.next_observations,
                       .final_observations = final_observations_.view()};
  ++calls_.steps;
  calls_.run("at", [&] {
    environment_->step(step);
    validator_.results(step);
  });

  ended_.clear();
  for (std::size_t env_index = 0; env_index < active.size(); ++env_index) {
    if (active[env_index] == 0) continue;
    ++rollout.lengths[env_index];
    const bool is_void = step.dones[env_index] >= DoneType::reset;
    void_steps += is_void ? 1 : 0;
    if (step.dones[env_index] == DoneType::reset) continue;
    total_rewards_[env_index] += step.rewards[env_index];
    lengths_[env_index] += is_void ? 0 : 1;
    if (step.dones[env_index] == DoneType::none) continue;
    rollout.keep_final_observation(env_index, step.final_observations.row(env_index));
    ended_.push_back({env_index, std::exchange(total_rewards_[env_index], 0),
                      std::exchange(lengths_[env_index], 0)});
  }
  return ended_;
}

Value EnvRunner::metrics(std::size_t env_index) {
  Value metrics;
  calls_.run("after", [&] { metrics = environment_->metrics(env_index); });
  return metrics;
}

void EnvRunner::persist(const Archive& archive) {
  archive.scalar("steps", calls_.steps);
  if (!can_save()) return;
  persist_env_states(archive, *environment_, active.size());
  const Matrix observations = rollout.latest_observations();
  archive.tensor("observations", observations.flat(), {observations.rows, observations.columns});
  archive.array("action_randoms", randoms_);
  archive.array("episode_returns", total_rewards_);
  archive.array("episode_lengths", lengths_);
}

}  // namespace rltrain
