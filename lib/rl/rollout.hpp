#pragma once

#include <cstdint>
#include <vector>

#include "base/columns.hpp"
#include "rl/spaces/spaces.hpp"
#include "rl/transition.hpp"

namespace rltrain {

/// The columns that every step has. A source may declare more.
namespace column {

// The transition, as the environment gave it.
inline constexpr Column<float> observations{0};
inline constexpr Column<float> actions{1};  // As the policy chose them.
inline constexpr Column<double> rewards{2};
inline constexpr Column<DoneType> dones{3};
// The columns that learners read unchanged.
inline constexpr Column<std::uint8_t> starts{4};  // 1 at an episode's first step.
inline constexpr Column<float> log_probabilities{5};
inline constexpr Column<std::uint64_t> seeds{6};  // The actor's dropout seeds.

}  // namespace column

/// A table with the columns above, and no rows.
Columns step_columns(std::size_t observation_width, std::size_t action_width);

/// One worker's raw experience in a round, indexed [time, environment]. With several agents, each
/// seat counts as an environment. Environment i has `lengths[i]` steps, which may be fewer than
/// `duration()`. Adding steps invalidates earlier views.
class Rollout {
 public:
  /// One time step of all environments, with a row or an element for each.
  struct Step {
    Matrix observations;
    std::span<std::uint8_t> starts;
    std::span<std::uint64_t> seeds;
    Matrix actions;
    std::span<float> log_probabilities;
    std::span<double> rewards;
    std::span<DoneType> dones;
    Matrix next_observations;  // After an episode's end, the next episode's first.
  };

  Rollout(const Spaces& spaces, std::size_t num_envs);
  /// An empty rollout with the same columns as `other`.
  Rollout(const Rollout& other, std::size_t num_envs);

  /// Empties the rollout. The latest observations become the first.
  void restart();

  /// Adds a time step for the caller to fill in. A source uses either this or `add`.
  Step append();
  /// Stores the final observation of the episode that `env_index` ended in the latest time step.
  void keep_final_observation(std::size_t env_index, std::span<const float> observation);

  /// Adds one step to one environment, from a row of a table with the same columns.
  void add(std::size_t env_index, const Columns& steps, std::size_t row,
           std::span<const float> next_observation);
  /// Adds all steps of one environment of another rollout.
  void add_all(std::size_t env_index, const Rollout& from, std::size_t from_index);

  /// Removes the steps of DoneType::reset and DoneType::abandoned, which shortens their
  /// environments. Call it only once the rollout is complete.
  void drop_void_steps();

  std::size_t num_envs() const { return lengths.size(); }
  std::size_t duration() const { return duration_; }
  std::size_t step_count() const;
  Matrix latest_observations() {
    return columns[column::observations].slice(row_of(duration_, 0), num_envs());
  }

  /// The step's row in `columns`.
  std::size_t row_of(std::size_t t, std::size_t env_index) const {
    return t * num_envs() + env_index;
  }
  template <class T>
  T at(Column<T> scalars, std::size_t t, std::size_t env_index) const {
    return columns[scalars].data[row_of(t, env_index)];
  }
  std::span<const float> observation(std::size_t t, std::size_t env_index) const {
    return columns[column::observations].row(row_of(t, env_index));
  }
  std::span<const float> action(std::size_t t, std::size_t env_index) const {
    return columns[column::actions].row(row_of(t, env_index));
  }
  double reward(std::size_t t, std::size_t env_index) const {
    return at(column::rewards, t, env_index);
  }
  DoneType done(std::size_t t, std::size_t env_index) const {
    return at(column::dones, t, env_index);
  }
  /// The observation after step t. If the step ended its episode, this is the final observation.
  std::span<const float> next_observation(std::size_t t, std::size_t env_index) const;
  Transition transition(std::size_t t, std::size_t env_index) const {
    return {observation(t, env_index), at(column::starts, t, env_index) != 0,
            action(t, env_index),      reward(t, env_index),
            done(t, env_index),        next_observation(t, env_index)};
  }

  /// Saves or loads a complete rollout's steps, environment after environment and without gaps.
  void persist(const Archive& archive);

  /// Holds `duration()` + 1 time steps: the extra one has the latest observations.
  Columns columns;
  std::vector<std::size_t> lengths;

 private:
  void extend();
  void keep_final_observation(std::size_t t, std::size_t env_index,
                              std::span<const float> observation);
  /// Truncates an episode that is still running after the environment's first `steps` steps.
  void truncate_after(std::size_t steps, std::size_t env_index, std::span<const float> observation);

  std::size_t duration_ = 0;
  MatrixBuffer final_observations_;
  std::vector<std::size_t> final_rows_;  // For each step that ends its episode.
};

}  // namespace rltrain
