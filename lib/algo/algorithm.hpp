// An algorithm, which is the [algorithm] table: the network it needs, how it acts, how it
// learns.
#pragma once

#include <memory>
#include <optional>

#include "algo/capabilities.hpp"
#include "config/family.hpp"
#include "metrics/recorder.hpp"
#include "metrics/summarizer.hpp"
#include "net/architecture.hpp"
#include "rl/preprocessor.hpp"
#include "rl/rollout.hpp"
#include "sync/sync.hpp"

namespace rltrain {

enum class Mode { greedy, sample, beam };

const Names& mode_names();

/// Who acts in a worker's environments: the policy in its own environments, and the teacher in the
/// rest.
struct EnvRoles {
  EnvRoles(std::size_t policy, std::size_t teacher = 0) : policy_(policy), teacher_(teacher) {}

  Range policy() const { return {0, policy_}; }
  Range teacher() const { return {policy_, teacher_}; }
  std::size_t count() const { return policy_ + teacher_; }

 private:
  std::size_t policy_, teacher_;
};

/// One decision for each row.
struct ActionBatch {
  ConstMatrix observations;              // Preprocessed.
  std::span<const std::uint8_t> active;  // The others need none.
  std::span<const std::uint8_t> starts;
  std::span<Random> randoms;
  std::span<std::uint64_t> seeds;
  Progress progress;
  Matrix actions;
  std::span<float> log_probabilities;
};

class Actor {
 public:
  virtual ~Actor() = default;
  virtual void act(const ParameterView& parameters, const ActionBatch& batch) = 0;
  /// Whatever it carries from one step to the next.
  virtual void persist(const Archive& archive) = 0;
};

class Learner {
 public:
  virtual ~Learner() = default;
  virtual void learn(const Rollout& rollout, const Preprocessor& preprocessor) = 0;
  /// Whatever it carries from one round to the next.
  virtual void persist(const Archive& archive) = 0;
};

struct ActorContext {
  const Architecture& architecture;
  const Spaces& spaces;
  EnvRoles roles;
  Mode mode;
  bool is_training = false;
};

/// A row for each environment. A network without memory leaves no trace in a checkpoint.
inline void persist_states(const Archive& archive, Matrix states) {
  if (states.size() > 0) archive.tensor("states", states.flat(), {states.rows, states.columns});
}

/// What a learner has of its worker. All of it outlives the learner.
struct LearnerContext {
  const Architecture& architecture;
  const Spaces& spaces;
  Sync& sync;
  Recorder& recorder;
  Summarizer& summarizer;
  Seed seed;
  EnvRoles roles;
};

class AlgorithmOptions : public KindOptions {
 public:
  void declare_keys(Fields& fields) override;

  /// TOML that lies beneath the user's config: the rollout, network and optimizer that suit the
  /// algorithm.
  virtual std::string_view defaults() const = 0;
  /// `separate_groups`: the config gives some parameter group optimizer settings of its own.
  virtual NetworkRequest network_request(const Spaces& spaces, bool separate_groups) const = 0;
  virtual Capabilities capabilities() const = 0;
  /// For so many environments in the config.
  virtual EnvRoles env_roles(std::size_t count) const { return count; }
  /// The steps that each worker keeps from round to round.
  virtual std::size_t replay_size() const { return 0; }
  /// The run's first steps, in which nothing is learned.
  virtual std::int64_t idle_steps() const { return 0; }
  /// The most rows that the network sees at once when learning from so many samples.
  virtual double largest_batch(double samples) const = 0;

  virtual std::unique_ptr<Actor> make_actor(const ActorContext& context) const = 0;
  virtual std::unique_ptr<Learner> make_learner(const LearnerContext& context) const = 0;

  /// A rollout's steps. An episode's length is not known before it is run, and is guessed short.
  std::size_t likely_duration() const { return rollout ? *rollout : *rollout_episodes * 100; }

  double gamma = 0.99;
  /// Exactly one is set in a resolved config.
  std::optional<std::size_t> rollout;
  std::optional<std::size_t> rollout_episodes;
};

/// Throws Failure if not.
void require_finite_loss(double loss);

const Family& algorithm_kinds();

}  // namespace rltrain
