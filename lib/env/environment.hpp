#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "base/random.hpp"
#include "base/text/strings.hpp"
#include "base/value.hpp"
#include "config/schedule.hpp"
#include "env/agent.hpp"
#include "rl/data_provenance.hpp"
#include "rl/done_type.hpp"
#include "rl/goals.hpp"

namespace rltrain {

/// One turn of a batch: the agents whose turn it is act, and each copy runs on until some agent
/// must act again. Nothing is read or written for a copy that is not active.
///
/// A seat is one agent in one copy. With a single agent, a seat's index is its copy's, the agent
/// always has the turn, and its `dones` end the episode; so it ignores `has_turn` and `endings`.
struct BatchStep {
  std::size_t agent_count;

  // By copy.
  std::span<const std::uint8_t> active;
  /// 1 if the episode ended. `has_turn` and `observations` are then the next episode's.
  std::span<std::uint8_t> endings;

  // By seat. Each row is as wide as the widest agent needs.
  /// Says whose actions to take, and afterwards who acts next.
  std::span<std::uint8_t> has_turn;
  ConstMatrix actions;  // Valid ones: see ActionScale::to_environment.
  std::span<double> rewards;
  /// Whether the agent has left. Every agent that acted has left by the episode's end.
  std::span<DoneType> dones;
  Matrix observations;        // Written for the agents that act next.
  Matrix final_observations;  // Written for the agents that left.

  Range seats(std::size_t env_index) const { return {env_index * agent_count, agent_count}; }
  bool is_over(std::size_t env_index) const {
    return agent_count == 1 ? dones[env_index] != DoneType::none : endings[env_index] != 0;
  }

  /// Calls `visit(seat, agent)` for each seat of one copy, or of every active copy.
  template <class Visit>
  void for_each_seat(std::size_t env_index, Visit visit) const {
    for (std::size_t agent = 0; agent < agent_count; ++agent)
      visit(env_index * agent_count + agent, agent);
  }
  template <class Visit>
  void for_each_seat(Visit visit) const {
    for (std::size_t env_index = 0; env_index < active.size(); ++env_index) {
      if (active[env_index] != 0) for_each_seat(env_index, visit);
    }
  }

  BatchStep slice(Range envs) const {
    const Range rows{envs.offset * agent_count, envs.size * agent_count};
    return {agent_count,       envs.of(active),          envs.of(endings),
            rows.of(has_turn), actions.slice(rows),      rows.of(rewards),
            rows.of(dones),    observations.slice(rows), final_observations.slice(rows)};
  }
};

/// A finite set of episodes, such as one split of a dataset. An evaluation plays all of them.
struct EpisodeDataset {
  std::size_t count = 0;
  /// False if the answers are withheld, as in a test split: it can be played, but not scored.
  bool is_labelled = true;
  /// The dataset's held-out data. Weights that train on the dataset inherit this record.
  DataProvenance held_out{};
  /// The names of the splits that the dataset is made of.
  std::set<std::string> parts{};
  /// Roughly the memory that the dataset takes. All environments of a process share it.
  double bytes = 0;
  /// A mistake in the data, for which a new run is refused. A saved run goes on, with a warning.
  std::string defect{};
  /// What messages call the answers, such as "goals".
  std::string labels{};
  /// The flag of `eval`, without its dashes, that writes the episodes' submission artifacts.
  std::string submission{};
  /// Turns the episodes' mean metrics into corpus-level metrics. Unset if the means suffice.
  std::function<Value(Value means)> summarize{};
  /// Draws a new, unlabelled episode like the dataset's own, as an EpisodeArtifact::encoding. It is
  /// not in the dataset, nor in a reserved split. Throws Failure if there is none. Thread-safe.
  std::function<std::string(Seed, const Names& reserved_splits)> draw_episode{};
};

/// What an environment with a dataset can write about an episode.
enum class EpisodeArtifact {
  submission,  // The episode's entry in a JSON file to submit for scoring.
  figure,      // What the report needs to draw the episode.
  /// A string of opaque bytes with what the agent was given and what it did. `select` takes one,
  /// also in a related task.
  encoding
};

/// How far loading has brought a batch back to its saved state.
struct Restoration {
  bool is_exact = true;
  /// If it is exact, any special means, such as "through state_dict"; and otherwise the cause.
  std::string detail{};
};

/// A batch of independent copies of one task, like Gymnasium's VectorEnv. Each copy depends only on
/// its seed and its agents' actions. Errors are thrown as Failure.
class Environment {
 public:
  virtual ~Environment() = default;

  const Agents& agents() const { return agents_; }
  /// The first agent's spaces.
  const Spaces& spaces() const { return *agents_.front().spaces; }

  /// Seeds one copy, for this episode and the following ones, and starts an episode. It writes only
  /// that copy's `has_turn` and `observations`.
  virtual void reset(std::size_t env_index, Seed seed, const BatchStep& step) = 0;
  /// Takes a turn in every active copy. A copy whose episode ends is reset in the same call.
  virtual void step(const BatchStep& step) = 0;
  /// Ends the episode at the turn that `step` has just taken; a `reset` follows. By default the
  /// agents that would act next are truncated, and the others have their last step abandoned.
  virtual void truncate(std::size_t env_index, const BatchStep& step);

  /// The metrics of the copy's previous episode, whether it finished or was reset.
  virtual Value metrics(std::size_t /*env_index*/) { return Value::table(); }
  /// Whether EnvRequest::time_limit truncated the episode that the copy's latest step ended.
  virtual bool was_cut_short(std::size_t /*env_index*/) const { return false; }
  /// The first episode since the last call, if the batch was made with EnvRequest::video_format.
  virtual std::string encode_video() { return {}; }

  /// Sets the values of the VariedConstants that the batch was created with. A `reset` or a `load`
  /// follows at once, unless `defers_constants` is true.
  virtual void set_constants(std::size_t /*env_index*/, std::span<const double> /*values*/) {}
  /// Whether constants can be set in mid-episode, to take effect as the next one starts or loads.
  virtual bool defers_constants() const { return false; }
  /// Says how far training has come, for a curriculum.
  virtual void set_progress(Progress) {}

  /// Null unless the episodes are a finite set. If null, `select` and `artifact` are never called.
  virtual const EpisodeDataset* dataset() const { return nullptr; }
  /// Makes the copy's next reset start `episode`: an index into the dataset, or an encoding.
  virtual void select(std::size_t /*env_index*/, const Value& /*episode*/) {}
  /// An artifact of the copy's previous episode.
  virtual Value artifact(std::size_t /*env_index*/, EpisodeArtifact) { return {}; }

  /// Null unless the task can compute rewards for other goals. It may also be null unless
  /// EnvRequest::needs_goals.
  virtual Goals* goals() { return nullptr; }

  /// If false, `save` and `load` are never called.
  virtual bool can_save() const { return true; }
  /// One copy's whole state. `load` can restore it at any index of a batch of the same task.
  virtual std::string save(std::size_t env_index) const = 0;
  virtual void load(std::size_t env_index, std::string_view state) = 0;
  /// Follows the loading of all copies of a run. Unless it is exact, each copy must then be reset.
  virtual Restoration finish_loading() { return {}; }

 protected:
  Range seats_of(std::size_t env_index) const {
    return {env_index * agents_.size(), agents_.size()};
  }

  Agents agents_;  // Set by the subclass's constructor.
};

inline void Environment::truncate(std::size_t env_index, const BatchStep& step) {
  step.for_each_seat(env_index, [&](std::size_t seat, std::size_t) {
    if (step.dones[seat] != DoneType::none) return;
    step.dones[seat] = step.has_turn[seat] != 0 ? DoneType::truncated : DoneType::abandoned;
    copy_row(step.observations.row(seat), step.final_observations.row(seat).data());
  });
}

/// Forwards every call to an inner batch. A subclass overrides the calls that it changes.
class Wrapper : public Environment {
 public:
  explicit Wrapper(std::unique_ptr<Environment> inner) : inner_(std::move(inner)) {
    agents_ = inner_->agents();
  }

  void reset(std::size_t env_index, Seed seed, const BatchStep& step) override {
    inner_->reset(env_index, seed, step);
  }
  void step(const BatchStep& step) override { inner_->step(step); }
  /// Only wrappers that keep the inner batch's rows may lie inside a time limit.
  void truncate(std::size_t env_index, const BatchStep& step) override {
    inner_->truncate(env_index, step);
  }
  Value metrics(std::size_t env_index) override { return inner_->metrics(env_index); }
  bool was_cut_short(std::size_t env_index) const override {
    return inner_->was_cut_short(env_index);
  }
  std::string encode_video() override { return inner_->encode_video(); }
  void set_progress(Progress progress) override { inner_->set_progress(progress); }
  const EpisodeDataset* dataset() const override { return inner_->dataset(); }
  void select(std::size_t env_index, const Value& episode) override {
    inner_->select(env_index, episode);
  }
  Value artifact(std::size_t env_index, EpisodeArtifact kind) override {
    return inner_->artifact(env_index, kind);
  }
  Goals* goals() override { return inner_->goals(); }
  bool can_save() const override { return inner_->can_save(); }
  std::string save(std::size_t env_index) const override { return inner_->save(env_index); }
  void load(std::size_t env_index, std::string_view state) override {
    inner_->load(env_index, state);
  }
  Restoration finish_loading() override { return inner_->finish_loading(); }

 protected:
  Environment& inner() const { return *inner_; }

 private:
  std::unique_ptr<Environment> inner_;
};

}  // namespace rltrain
