#include "train/run/rehearsal.hpp"

#include <algorithm>

#include "base/os/subprocess.hpp"
#include "simd/denormals.hpp"
#include "sync/lock_step.hpp"
#include "train/loop/policy_learner.hpp"
#include "train/setup/model.hpp"

namespace rltrain {
namespace {

/// One policy's actor and learner, past any warm-up, in episodes that never end. Its weights are
/// zeros, which cost the same as any.
class Rehearsal {
 public:
  Rehearsal(const Plan& plan, const PolicyPlan& policy)
      : plan_(plan),
        model_(make_model(plan, policy, PolicyWeights::blank(plan, policy))),
        group_(make_single_learner({model_, *communicator_, {start_step(), start_step() + 1}})),
        learner_(plan, policy, model_, *group_, 1, {0, heartbeat_, clock_}, recorder_, nullptr),
        actor_(plan.config.algorithm->make_actor({.architecture = policy.architecture,
                                                  .spaces = policy.spaces,
                                                  .roles = policy.roles,
                                                  .mode = Mode::sample,
                                                  .is_training = true})),
        rollout_(policy.spaces, policy.roles.count()),
        active_(rollout_.num_envs(), 1),
        randoms_(rollout_.num_envs()) {
    for (std::size_t env_index = 0; env_index < rollout_.num_envs(); ++env_index) {
      const std::span<float> row = rollout_.latest_observations().row(env_index);
      write_stand_in(policy.spaces, row);
      std::ranges::fill(policy.spaces.row_layout()[Role::action_mask].of(row), 1.0F);
    }
  }

  /// The turns double until they take long enough to time. The last count is then timed again,
  /// since its first time included growing the buffers.
  StepCosts measure() {
    constexpr double shortest_timing = 1e-3;
    for (std::size_t turns = 1;; turns *= 2) {
      const auto steps = static_cast<double>(turns * rollout_.num_envs());
      const StepCosts costs = play(turns);
      if (costs.learning * steps >= shortest_timing || turns >= most_turns) return play(turns);
    }
  }

 private:
  static constexpr std::size_t most_turns = 4096;

  std::int64_t start_step() const { return plan_.config.algorithm->warmup_steps(); }

  StepCosts play(std::size_t turns) {
    const std::size_t length = std::min(turns, plan_.config.algorithm->expected_rollout_length());
    const std::size_t rounds = turns / length;
    const auto steps = static_cast<double>(rounds * length * rollout_.num_envs());
    StepCosts costs;
    for (std::size_t round = 0; round < rounds; ++round) {
      const double start = cpu_seconds();
      learner_.start_round();
      rollout_.restart();
      for (std::size_t turn = 0; turn < length; ++turn) take_turn();
      const double acted = cpu_seconds();
      learner_.learn(rollout_);
      costs.acting += (acted - start) / steps;
      costs.learning += (cpu_seconds() - acted) / steps;
    }
    return costs;
  }

  void take_turn() {
    const Rollout::Step step = rollout_.append();
    const LivePolicy policy = learner_.live();
    actor_->act(
        policy.parameters,
        {policy.preprocessor.observations(step.observations, inputs_), active_, step.starts,
         randoms_, step.seeds, learner_.sync().progress(), step.actions, step.log_probabilities});
    std::ranges::copy(step.observations.flat(), step.next_observations.data);
    for (std::size_t& length : rollout_.lengths) ++length;
  }

  const Plan& plan_;
  std::unique_ptr<Communicator> communicator_ = make_solo_communicator();
  Heartbeat heartbeat_;
  PhaseClock clock_;
  Recorder recorder_;
  Model model_;
  std::unique_ptr<SyncGroup> group_;
  PolicyLearner learner_;
  std::unique_ptr<Actor> actor_;
  Rollout rollout_;
  std::vector<std::uint8_t> active_;
  std::vector<Random> randoms_;
  MatrixBuffer inputs_;
};

/// Leaves one learner on the CPU, and drops what needs the environment or a dataset.
void simplify(Plan& plan) {
  Value edited = plan.config.resolved;
  for (const char* table : {"sync", "data", "back_translation"}) edited.erase(table);
  edited.find("algorithm")->erase("hindsight");
  for (const char* key : {"backend", "device"}) edited.find("network")->erase(key);
  replan(plan, edited);
}

}  // namespace

StepCosts rehearse(Plan plan) {
  simplify(plan);
  const simd::FlushDenormals flush;
  double seats = 0;
  for (const PolicyPlan& policy : plan.policies) seats += static_cast<double>(policy.roles.count());
  StepCosts mean;
  for (const PolicyPlan& policy : plan.policies) {
    const StepCosts costs = Rehearsal(plan, policy).measure();
    const double share = static_cast<double>(policy.roles.count()) / seats;
    mean.acting += share * costs.acting;
    mean.learning += share * costs.learning;
  }
  return mean;
}

}  // namespace rltrain
