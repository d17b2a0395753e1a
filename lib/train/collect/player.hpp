#pragma once

#include "env/runner.hpp"
#include "rl/spaces/row_map.hpp"
#include "train/setup/plan.hpp"

namespace rltrain {

struct PlayOptions {
  Mode mode = Mode::sample;
  bool is_training = false;
  /// Whether the policy's teacher acts in the teacher's copies.
  bool has_teacher = false;
  ThreadPool& threads = ThreadPool::serial();
};

/// Acts with one policy for one team of a runner's agents. Each of their seats has a row of the
/// actor's batch, with its own recurrent state.
class Player {
 public:
  /// `policy` is one of `plan`'s. The agents need not have the policy's privileged parts.
  Player(const Plan& plan, const PolicyPlan& policy, const Team& team, Runner& runner,
         const PlayOptions& options);

  /// Chooses an action for each of the team's seats that must act and satisfies `plays`.
  void act(
      const ParameterView& parameters, const Preprocessor& preprocessor, Progress progress = {},
      FunctionRef<bool(std::size_t seat)> plays = [](std::size_t) { return true; });

  void persist(const Archive& archive) { actor_->persist(archive); }

 private:
  /// The seat's observation, in the policy's layout.
  std::span<const float> observation(std::size_t seat);

  Runner& runner_;
  const ActionScale& action_scale_;
  RowMap to_policy_;
  /// Whether the actor can work on the runner's own rows.
  bool is_in_place_;
  Floats widened_;  // An observation in the policy's layout, with stand-ins for what it lacks.
  std::vector<std::size_t> seats_;
  std::unique_ptr<Actor> actor_;

  MatrixBuffer inputs_;  // In place: the preprocessed observations.
  // Otherwise the actor gets copies, since what it does with an inactive row must not reach that
  // seat's random stream or open step.
  Columns batch_;
  std::vector<std::uint8_t> active_;
  std::vector<Random> randoms_;
};

}  // namespace rltrain
