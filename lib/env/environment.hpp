#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "base/matrix.hpp"
#include "base/random.hpp"
#include "base/value.hpp"
#include "rl/data_provenance.hpp"
#include "rl/done_type.hpp"
#include "rl/spaces.hpp"

namespace rltrain {

/// One step of a batch, with a row or an element for each environment. The results point straight
/// into the caller's rollout. Nothing is read or written for an environment that is not active.
struct BatchStep {
  std::span<const std::uint8_t> active;
  ConstMatrix actions;  // Within the action space: see Spaces::to_environment.
  std::span<double> rewards;
  std::span<DoneType> dones;
  Matrix observations;        // After an ending, the first of the next episode.
  Matrix final_observations;  // After an ending, the last of the episode; otherwise untouched.
};

/// A finite set of episodes, such as one split of a dataset. An evaluation plays all of them.
struct EpisodeDataset {
  std::size_t count = 0;
  /// False if the answers are withheld, as in a test split: it can be played, but not scored.
  bool is_labelled = true;
  /// Its data that is meant to stay out of training. Weights that train on it inherit this record.
  DataProvenance held_out{};
  /// The names of the splits that it joins.
  std::set<std::string> parts{};
};

/// What an environment with a dataset can write about an episode, as JSON: its entry in a file to
/// submit for scoring, or what the report needs to draw it.
enum class EpisodeArtifact { submission, figure };

/// A batch of independent copies of one task, in environments. What an environment does depends
/// only on its seed and its actions. Whatever goes wrong in it is a Failure.
class Environment {
 public:
  virtual ~Environment() = default;

  virtual const Spaces& spaces() const = 0;
  /// Seeds the environment, for this episode and those that follow, and starts an episode.
  virtual void reset(std::size_t env_index, Seed seed, std::span<float> observation) = 0;
  /// An environment whose episode ends starts the next at once.
  virtual void step(const BatchStep& step) = 0;
  /// Named numbers about the episode that the environment has just left, by an ending or a reset.
  virtual Value metrics(std::size_t /*env_index*/) { return Value::table(); }

  /// Null if its episodes are not a finite set; the next two are then never called.
  virtual const EpisodeDataset* dataset() const { return nullptr; }
  /// The environment's next reset starts this item, rather than a random one.
  virtual void select(std::size_t /*env_index*/, std::size_t /*item*/) {}
  /// Of the same episode as `metrics`.
  virtual Value artifact(std::size_t /*env_index*/, EpisodeArtifact) { return {}; }

  virtual bool can_save() const { return true; }
  /// Everything that decides the environment's future, in a form that `load` takes into any
  /// environment.
  virtual std::string save(std::size_t env_index) const = 0;
  virtual void load(std::size_t env_index, std::string_view state) = 0;
};

/// Passes everything on to another environment, except what it overrides.
class Wrapper : public Environment {
 public:
  explicit Wrapper(std::unique_ptr<Environment> inner) : inner_(std::move(inner)) {}

  const Spaces& spaces() const override { return inner_->spaces(); }
  void reset(std::size_t env_index, Seed seed, std::span<float> observation) override {
    inner_->reset(env_index, seed, observation);
  }
  void step(const BatchStep& step) override { inner_->step(step); }
  Value metrics(std::size_t env_index) override { return inner_->metrics(env_index); }
  const EpisodeDataset* dataset() const override { return inner_->dataset(); }
  void select(std::size_t env_index, std::size_t item) override { inner_->select(env_index, item); }
  Value artifact(std::size_t env_index, EpisodeArtifact kind) override {
    return inner_->artifact(env_index, kind);
  }
  bool can_save() const override { return inner_->can_save(); }
  std::string save(std::size_t env_index) const override { return inner_->save(env_index); }
  void load(std::size_t env_index, std::string_view state) override {
    inner_->load(env_index, state);
  }

 private:
  std::unique_ptr<Environment> inner_;
};

}  // namespace rltrain
