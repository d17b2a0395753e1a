// The interfaces of an algorithm: its options (the [algorithm] table), its actor and its learner.
#pragma once

#include <memory>
#include <optional>

#include "algo/auxiliary/options.hpp"
#include "algo/capabilities.hpp"
#include "algo/value_readout.hpp"
#include "config/family.hpp"
#include "metrics/recorder.hpp"
#include "metrics/summarizer.hpp"
#include "net/architecture.hpp"
#include "rl/preprocessor.hpp"
#include "rl/replay/replay.hpp"
#include "rl/rollout.hpp"
#include "rl/spaces/action_scale.hpp"
#include "sync/sync.hpp"

namespace rltrain {

/// How an evaluation chooses its actions.
enum class Mode { greedy, sample, beam };
const Names& mode_names();

/// Who acts in a worker's environments: the policy in the first ones, and a teacher in the rest.
struct EnvRoles {
  EnvRoles(std::size_t policy, std::size_t teacher = 0) : policy_(policy), teacher_(teacher) {}

  Range policy() const { return {0, policy_}; }
  Range teacher() const { return {policy_, teacher_}; }
  std::size_t count() const { return policy_ + teacher_; }
  /// The roles of `workers` workers' environments together.
  EnvRoles times(std::size_t workers) const { return {workers * policy_, workers * teacher_}; }

 private:
  std::size_t policy_, teacher_;
};

/// What an actor reads and writes in one step, with a row or an element for each environment.
struct ActionBatch {
  ConstMatrix observations;              // Preprocessed.
  std::span<const std::uint8_t> active;  // 0: needs no action, and keeps its recurrent state.
  std::span<const std::uint8_t> starts;  // 1 at an episode's first step.
  std::span<Random> randoms;
  std::span<std::uint64_t> seeds;  // Written by the actor: the dropout seeds that it acted under.
  Progress progress;
  Matrix actions;
  std::span<float> log_probabilities;
};

/// Chooses actions.
class Actor {
 public:
  virtual ~Actor() = default;
  virtual void act(const ParameterView& parameters, const ActionBatch& batch) = 0;
  /// Saves or loads whatever the actor carries from one step to the next.
  virtual void persist(const Archive& archive) = 0;
  /// Each environment's recurrent state, which the caller may replace between steps.
  virtual Matrix states() { return {}; }
};

/// Turns experience into gradients, which it hands to `Sync`.
class Learner {
 public:
  virtual ~Learner() = default;
  /// Called once a round, with the rollout from the worker's experience source.
  virtual void learn(const Rollout& rollout, const Preprocessor& preprocessor) = 0;
  /// Saves or loads whatever the learner carries from one round to the next.
  virtual void persist(const Archive& archive) = 0;
};

struct ActorContext {
  const Architecture& architecture;
  const Spaces& spaces;
  EnvRoles roles;
  Mode mode;
  bool is_training = false;
  ThreadPool& threads = ThreadPool::serial();
  ActionScale action_scale{};  // From the actor's actions to the environment's.
};

/// The imitation weights for generated (back-translated) episodes. An unset weight defaults to the
/// weight for the task's own episodes.
struct GeneratedImitation {
  std::optional<Schedule> teacher_weight, student_weight;
};

/// The worker's objects that a learner uses. All of them outlive the learner.
struct LearnerContext {
  const Architecture& architecture;
  const Spaces& spaces;
  Sync& sync;
  Recorder& recorder;
  Summarizer& summarizer;
  Seed seed;
  EnvRoles roles;
  Replay* replay = nullptr;  // From `AlgorithmOptions::make_replay`.
  GeneratedImitation generated{};
  ThreadPool& threads = ThreadPool::serial();
  bool is_offline = false;  // The replay holds a dataset, and rollouts are empty.
  std::size_t actors = 1;   // How many workers' environments are in each rollout.
  /// Whether the weights were already trained, as after a resume or with `run.init_from`.
  bool is_trained = false;
  /// The value limits loaded with the weights, and where the first worker stores new limits.
  std::optional<ValueLimits> initial_value_limits{};
  std::optional<ValueLimits>* value_limits = nullptr;
  ActionScale action_scale{};  // From a rollout's actions to the environment's.
};

/// Limits on what a learner gets in one round.
struct RoundSize {
  std::size_t actors = 1;
  std::optional<std::size_t> sequences{};  // Without recurrence, the number of samples.
  std::size_t longest = 1;                 // The most samples in a sequence.
};

class AlgorithmOptions : public KindOptions {
 public:
  void declare_keys(Fields& fields) override;

  virtual Capabilities capabilities() const = 0;
  /// The default rollout, network and optimizer, as TOML. The user's config overrides them.
  virtual std::string_view defaults() const = 0;
  /// The defaults that `algorithm.bins` changes.
  virtual std::string_view categorical_defaults() const { return ""; }
  /// `separate_groups` says that the config gives some parameter group its own optimizer settings.
  virtual NetworkRequest network_request(const Spaces& spaces, bool separate_groups) const = 0;
  /// None if the algorithm has no critic.
  virtual std::optional<ValueReadout> value_readout() const { return std::nullopt; }
  /// The most samples in an update, given a rollout of `samples` samples.
  virtual double largest_batch(double samples) const = 0;
  /// The most samples in one training sequence for this network.
  virtual std::size_t sequence_length(const Graph&) const { return 1; }

  virtual std::unique_ptr<Actor> make_actor(const ActorContext& context) const = 0;
  virtual std::unique_ptr<Learner> make_learner(const LearnerContext& context) const = 0;
  /// Null for an algorithm that learns only from the latest rollout.
  virtual std::unique_ptr<Replay> make_replay(const ReplayContext&) const { return nullptr; }

  /// The environments that a worker runs when `env.count` is `count`.
  virtual EnvRoles env_roles(std::size_t count) const { return count; }
  /// Throws KeyError, for a key of the table at `path`, if a weight would have no effect.
  virtual void check_weights(const GeneratedImitation& /*generated*/,
                             const std::string& /*path*/) const {}
  /// The capacity of each worker's replay buffer; 0 if there is none.
  virtual std::size_t replay_size() const { return 0; }
  /// The bytes that the replay's samplers and hooks keep for each step.
  virtual std::size_t sampler_bytes_per_step() const { return 0; }
  /// Whether the replay needs the environment's Goals.
  virtual bool relabels_goals() const { return false; }
  /// Whether a loss reads the environment's teacher.
  virtual bool imitates_teacher() const { return false; }
  /// The most updates of the first parameter group in a round, if that is bounded.
  virtual std::optional<std::size_t> most_updates(const RoundSize&) const { return 1; }
  /// Whether the algorithm assumes on-policy data, unless `vtrace` is set.
  virtual bool is_biased_by_lag() const { return false; }
  /// The run's steps before its first update.
  virtual std::int64_t warmup_steps() const { return 0; }
  /// The steps that one environment takes in a round. With `rollout_episodes` it is a low estimate.
  std::size_t expected_rollout_length() const {
    return rollout ? *rollout : *rollout_episodes * 100;
  }

  double gamma = 0.99;
  /// Exactly one of these two is set in a resolved config.
  std::optional<std::size_t> rollout;
  std::optional<std::size_t> rollout_episodes;
  AuxiliaryOptions auxiliary;
};

/// Saves or loads recurrent states, one row for each environment. Does nothing if there are none.
inline void persist_states(const Archive& archive, Matrix states) {
  if (states.size() > 0) archive.tensor("states", states.flat(), {states.rows, states.columns});
}

/// Throws Failure for a loss that is NaN or infinite.
void require_finite_loss(double loss);

const Family& algorithm_kinds();

}  // namespace rltrain
