// Configs, environments and whole runs for tests.
#pragma once

#include <atomic>
#include <limits>

#include "support/support.hpp"
#include "train/run/launch.hpp"

namespace rltrain::testing {

/// CartPole's defaults under these KEY=VALUE assignments.
Config config_with(const Names& assignments);

/// An environment that does as told. Its observation is its step count within the episode.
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

/// Makes `script` the config's environment, keeping its count and preprocessing.
void use_script(Config& config, Script script);

/// Trains quietly in this process.
RunResult run_in(const Path& directory, Config config, bool resume = false);

/// The lines of a run's metrics.jsonl.
Value::Array metrics_in(const Path& directory);

/// The checkpoint's tensors whose names start with `prefix`.
Tensors tensors_in(const Path& checkpoint, std::string_view prefix = "params.");

/// A model for the plan, and a thread for each of its workers' syncs.
class Team {
 public:
  explicit Team(const Plan& plan);
  /// Calls `work` for every worker at once.
  void run(const std::function<void(std::size_t worker, Sync& sync)>& work);
  Sync& sync(std::size_t worker) { return *members_[worker].sync; }

  std::unique_ptr<Communicator> communicator = make_solo_communicator();
  Model model;
  std::unique_ptr<SyncGroup> group;

 private:
  struct Member {
    Heartbeat heartbeat;
    PhaseClock clock;
    std::unique_ptr<Sync> sync;
  };
  std::vector<Member> members_;
};

}  // namespace rltrain::testing
