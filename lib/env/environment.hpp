#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "base/matrix.hpp"
#include "base/random.hpp"
#include "base/text/strings.hpp"
#include "base/value.hpp"
#include "config/schedule.hpp"
#include "rl/data_provenance.hpp"
#include "rl/done_type.hpp"
#include "rl/goals.hpp"
#include "rl/spaces.hpp"

namespace rltrain {

/// One step of a batch, with a row or an element for each environment. The results point straight
/// into the caller's rollout. Nothing is read or written for an environment that is not active.
struct BatchStep {
  std::span<const std::uint8_t> active;
  ConstMatrix actions;  // Within the action space: see Spaces::to_environment.
  std::span<double> rewards;
  std::span<DoneType> dones;
  Matrix observations;        // If done, the first of the next episode.
  Matrix final_observations;  // If done, the last of the episode; otherwise untouched.

  BatchStep slice(Range envs) const {
    return {envs.of(active), actions.slice(envs),      envs.of(rewards),
            envs.of(dones),  observations.slice(envs), final_observations.slice(envs)};
  }
};

/// A finite set of episodes, such as one split of a dataset. An evaluation plays all of them.
struct EpisodeDataset {
  std::size_t count = 0;
  /// False if the answers are withheld, as in a test split: it can be played, but not scored.
  bool is_labelled = true;
  /// The data in it that should stay out of training. Weights that train on it inherit this record.
  DataProvenance held_out{};
  /// The names of the splits that it joins.
  std::set<std::string> parts{};
  /// Roughly the memory that it holds, once for all environments of a process.
  double bytes = 0;
  /// A mistake in the data, for which a new run is refused. A saved one goes on, with a warning.
  std::string defect{};

  /// What messages call the answers, such as "goals".
  std::string labels{};
  /// The flag of `eval`, without its dashes, that writes the episodes' submission artifacts.
  std::string submission{};
  /// Turns the means of the episodes' metrics into the dataset's. Unset if they are the same.
  std::function<Value(Value means)> summarize{};
  /// For a task with Transcripts: a trajectory like the dataset's own, as a transcript without
  /// words. It is not in the dataset, nor in a reserved split. Throws Failure if there is none. Any
  /// thread may call it.
  std::function<std::string(Seed, const Names& reserved_splits)> draw_trajectory{};
};

/// A transcript is a trajectory together with an instruction, in bytes. A follower's task, whose
/// agent turns instructions into trajectories, and a speaker's, whose agent does the reverse, read
/// each other's.
class Transcripts {
 public:
  /// The environment's previous episode: what it was given, and what its agent made of that.
  virtual std::string transcript(std::size_t env_index) const = 0;
  /// Makes the environment's next reset start from `transcript`. A follower is given its
  /// instruction, and its teacher walks to the trajectory's end. A speaker is given the trajectory,
  /// and its teacher says the instruction.
  virtual void assign(std::size_t env_index, std::string_view transcript) = 0;

 protected:
  ~Transcripts() = default;
};

/// What an environment with a dataset can write about an episode, as JSON: its entry in a file to
/// submit for scoring, or what the report needs to draw it.
enum class EpisodeArtifact { submission, figure };

/// A batch of independent environments of one task, like Gymnasium's VectorEnv. Each depends only
/// on its seed and its actions. Errors are thrown as Failure.
class Environment {
 public:
  virtual ~Environment() = default;

  virtual const Spaces& spaces() const = 0;
  /// Seeds one environment, for this episode and those that follow, and starts an episode.
  virtual void reset(std::size_t env_index, Seed seed, std::span<float> observation) = 0;
  /// Steps every active environment. One whose episode ends is reset in the same step.
  virtual void step(const BatchStep& step) = 0;
  /// The metrics of the environment's previous episode, whether it finished or was reset.
  virtual Value metrics(std::size_t /*env_index*/) { return Value::table(); }

  /// Sets the VariedConstants that it was created with. A `reset` or a `load` follows at once,
  /// unless it defers them.
  virtual void set_constants(std::size_t /*env_index*/, std::span<const double> /*values*/) {}
  /// Whether constants can be set in mid-episode, to take effect as the next one starts or loads.
  virtual bool defers_constants() const { return false; }
  /// Says how far training has come, for a curriculum.
  virtual void set_progress(Progress) {}

  /// Null unless the episodes are a finite set. If null, `select` and `artifact` are never called.
  virtual const EpisodeDataset* dataset() const { return nullptr; }
  /// Makes the environment's next reset start this episode of the dataset, rather than a random
  /// one.
  virtual void select(std::size_t /*env_index*/, std::size_t /*item*/) {}
  /// An artifact of the environment's previous episode.
  virtual Value artifact(std::size_t /*env_index*/, EpisodeArtifact) { return {}; }
  /// Null unless the task has EnvMetadata::speaker.
  virtual Transcripts* transcripts() { return nullptr; }
  /// Null unless the task can compute rewards for other goals. It may also be null unless
  /// EnvRequest::needs_goals.
  virtual Goals* goals() { return nullptr; }

  virtual bool can_save() const { return true; }
  /// One environment's whole state. `load` can restore it at any index of a batch of the same task.
  virtual std::string save(std::size_t env_index) const = 0;
  virtual void load(std::size_t env_index, std::string_view state) = 0;
};

/// Forwards every call to an inner batch. A subclass overrides the calls that it changes.
class Wrapper : public Environment {
 public:
  explicit Wrapper(std::unique_ptr<Environment> inner) : inner_(std::move(inner)) {}

  const Spaces& spaces() const override { return inner_->spaces(); }
  void reset(std::size_t env_index, Seed seed, std::span<float> observation) override {
    inner_->reset(env_index, seed, observation);
  }
  void step(const BatchStep& step) override { inner_->step(step); }
  Value metrics(std::size_t env_index) override { return inner_->metrics(env_index); }
  void set_progress(Progress progress) override { inner_->set_progress(progress); }
  const EpisodeDataset* dataset() const override { return inner_->dataset(); }
  void select(std::size_t env_index, std::size_t item) override { inner_->select(env_index, item); }
  Value artifact(std::size_t env_index, EpisodeArtifact kind) override {
    return inner_->artifact(env_index, kind);
  }
  Transcripts* transcripts() override { return inner_->transcripts(); }
  Goals* goals() override { return inner_->goals(); }
  bool can_save() const override { return inner_->can_save(); }
  std::string save(std::size_t env_index) const override { return inner_->save(env_index); }
  void load(std::size_t env_index, std::string_view state) override {
    inner_->load(env_index, state);
  }

 protected:
  Environment& inner() const { return *inner_; }

 private:
  std::unique_ptr<Environment> inner_;
};

}  // namespace rltrain
