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
  /// If set, this gets the cause when the job throws or stalls, and the other jobs go on. One of
  /// them must then throw ActorFailure, to end the run.
  std::function<void(const std::string&)> on_failure{};
};

/// Runs each job on a thread of its own, and calls `tick` every few hundredths of a second until
/// all are done. If a job throws, or it or another rank is silent for `timeout` seconds, it aborts
/// the rest and throws Failure with the name and the cause. The root hears of any rank's failure.
void supervise(std::vector<Job> jobs, Communicator& communicator, double timeout,
               const std::function<void()>& tick);

}  // namespace rltrain
