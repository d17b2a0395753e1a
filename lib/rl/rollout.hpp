#pragma once

#include <span>
#include <vector>

#include "base/matrix.hpp"
#include "rl/spaces.hpp"
#include "rl/transition.hpp"

namespace rltrain {

/// One worker's raw experience in a round, indexed [time, environment]. An environment may stop
/// early: environment i has `lengths[i]` steps. Storage only grows, and `append` invalidates
/// earlier views.
class Rollout {
 public:
  /// One time step of all environments, with a row or an element for each.
  struct Step {
    Matrix observations;
    std::span<std::uint8_t> starts;  // Whether the observation is its episode's first.
    std::span<std::uint64_t> seeds;  // The dropout seeds that the policy acted under.
    Matrix actions;                  // As the policy chose them.
    std::span<float> log_probabilities;
    std::span<double> rewards;
    std::span<DoneType> dones;
    Matrix next_observations;  // Where an episode ended, the first of the next one.
  };

  Rollout(const Spaces& spaces, std::size_t num_envs);

  /// Empties the rollout. The latest observations become the first.
  void restart();
  /// Adds a time step for the caller to fill in.
  Step append();
  /// Stores the final observation of the episode that `env_index` ended in the latest time step.
  void keep_final_observation(std::size_t env_index, std::span<const float> observation);
  /// Adds a whole step to one environment alone, unless it is abandoned. A source uses either this
  /// or `append`.
  void add(std::size_t env_index, const Decision& decision);
  /// Adds all steps of one environment of another rollout.
  void add_all(std::size_t env_index, const Rollout& from, std::size_t from_index);
  /// Removes the steps of DoneType::reset and DoneType::abandoned, which shortens their
  /// environments. Call it only once the rollout is complete.
  void drop_void_steps();
  /// Says which environments' episodes, in the latest time step, are generated and not the task's
  /// own. A source calls it at every step, or never.
  void mark_generated(std::span<const std::uint8_t> flags);

  std::size_t num_envs() const { return lengths.size(); }
  std::size_t duration() const { return duration_; }
  std::size_t step_count() const;
  Matrix latest_observations() {
    return observations_.view().slice(duration_ * num_envs(), num_envs());
  }

  std::span<const float> observation(std::size_t t, std::size_t env_index) const {
    return observations_.view().row(at(t, env_index));
  }
  std::span<const float> action(std::size_t t, std::size_t env_index) const {
    return actions_.view().row(at(t, env_index));
  }
  float log_probability(std::size_t t, std::size_t env_index) const {
    return log_probabilities_[at(t, env_index)];
  }
  bool starts(std::size_t t, std::size_t env_index) const { return starts_[at(t, env_index)] != 0; }
  std::uint64_t seed(std::size_t t, std::size_t env_index) const {
    return seeds_[at(t, env_index)];
  }
  bool marks_generated() const { return !is_generated_.empty(); }
  bool is_generated(std::size_t t, std::size_t env_index) const {
    return is_generated_[at(t, env_index)] != 0;
  }
  double reward(std::size_t t, std::size_t env_index) const { return rewards_[at(t, env_index)]; }
  DoneType done(std::size_t t, std::size_t env_index) const { return dones_[at(t, env_index)]; }
  /// The observation after step t. If the step ended its episode, this is the final observation.
  std::span<const float> next_observation(std::size_t t, std::size_t env_index) const;
  Transition transition(std::size_t t, std::size_t env_index) const {
    return {observation(t, env_index), starts(t, env_index), action(t, env_index),
            reward(t, env_index),      done(t, env_index),   next_observation(t, env_index)};
  }
  Decision decision(std::size_t t, std::size_t env_index) const;

  std::vector<std::size_t> lengths;

 private:
  std::size_t at(std::size_t t, std::size_t env_index) const { return t * num_envs() + env_index; }

  void keep_final_observation(std::size_t t, std::size_t env_index,
                              std::span<const float> observation);
  /// Cuts an episode that is still going after the environment's first `steps` steps.
  void truncate_after(std::size_t steps, std::size_t env_index, std::span<const float> observation);

  std::size_t duration_ = 0;
  MatrixBuffer observations_;
  std::vector<std::uint8_t> starts_, is_generated_;
  std::vector<std::uint64_t> seeds_;
  MatrixBuffer actions_;
  std::vector<float> log_probabilities_;
  std::vector<double> rewards_;
  std::vector<DoneType> dones_;
  MatrixBuffer final_observations_;
  std::vector<std::size_t> final_rows_, kept_lengths_;
};

}  // namespace rltrain
