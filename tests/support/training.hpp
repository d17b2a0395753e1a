// Configs, environments and whole runs for tests.
#pragma once

#include <atomic>
#include <limits>

#include "support/support.hpp"
#include "train/collect/experience_source.hpp"
#include "train/run/launch.hpp"
#include "train/setup/model.hpp"

namespace rltrain::testing {

/// CartPole's defaults under these KEY=VALUE assignments.
Config config_with(const Names& assignments);

/// Describes a scripted environment, whose observation is its step count within the episode.
struct Script {
  std::size_t shortest = 5;  // Each episode's length is drawn from this range.
  std::size_t longest = 5;
  DoneType done = DoneType::truncated;
  double reward = 1;
  bool constant_observation = false;
  ActionPart action{.choices = 2};
  /// Called with the action before each step of an environment, from the worker's thread.
  std::function<void(float action)> on_step{};
};

/// A script that calls `action` in the `nth` step that any of its copies takes.
Script at_step(std::int64_t nth, std::function<void()> action);
/// Throws "the script crashed".
void crash();

/// Makes `script` the config's environment, keeping its count and preprocessing.
void use_script(Config& config, Script script);

/// Trains quietly in this process.
RunResult run_in(const Path& directory, Config config, bool resume = false);

/// Checks that a worker or an actor ended the run, and that results.json says so.
void check_failed(const RunResult& result, const Path& directory, const std::string& cause);

/// The lines of a run's metrics.jsonl.
Value::Array metrics_in(const Path& directory);

/// The checkpoint's tensors whose names start with `prefix`.
Tensors tensors_in(const Path& checkpoint, std::string_view prefix = "params.");

/// Collects one round's experience, for a plan with one policy.
inline void collect_round(ExperienceSource& source, Sync& sync, const Preprocessor& preprocessor) {
  const LivePolicy policy{sync.parameters(), preprocessor};
  source.collect({{&policy, 1}, sync.progress(), &sync});
}

/// A model for the plan, with a `Sync` for each of its workers.
class SyncFixture {
 public:
  explicit SyncFixture(const Plan& plan);
  /// Calls `work` for every worker, each on its own thread.
  void run(const std::function<void(std::size_t worker, Sync& sync)>& work);
  Sync& sync(std::size_t worker) { return *workers_[worker].sync; }

  std::unique_ptr<Communicator> communicator = make_solo_communicator();
  Models models;
  Model& model;  // The only one.
  std::unique_ptr<SyncGroup> group;

 private:
  struct WorkerState {
    Heartbeat heartbeat;
    PhaseClock clock;
    std::unique_ptr<Sync> sync;
  };
  std::vector<WorkerState> workers_;
};

}  // namespace rltrain::testing
