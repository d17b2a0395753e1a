// Runs the workers' threads under a watchdog, so that a failure or a stall ends the run.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/heartbeat.hpp"
#include "sync/communicator.hpp"

namespace rltrain {

struct Job {
  std::string name;
  Heartbeat* heartbeat;
  /// The function must own what it uses through a shared pointer, because a stalled thread is
  /// detached and keeps running.
  std::function<void()> work;
  /// If set, it is called with the cause when the job throws or stalls, and the other jobs go on.
  /// One of those jobs must then throw ActorFailure to end the run.
  std::function<void(const std::string&)> on_failure{};
};

/// Runs each job on its own thread, and calls `tick` every few hundredths of a second until all are
/// done. If a job throws, or a job or another rank is silent for `timeout` seconds, aborts the jobs
/// and throws Failure with the name and the cause. Every rank reports its failure to the root.
void supervise(std::vector<Job> jobs, Communicator& communicator, double timeout,
               const std::function<void()>& tick);

}  // namespace rltrain
