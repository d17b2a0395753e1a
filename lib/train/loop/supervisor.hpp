// The promise that a run never hangs.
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
  /// Must own, by a shared pointer, whatever it uses: a stalled thread is left behind, still
  /// running.
  std::function<void()> work;
};

/// Runs each job on a thread of its own, and calls `tick` every few hundredths of a second until
/// all are done. If a job throws, or it or another rank is silent for `timeout` seconds, it aborts
/// the rest and throws Failure with the name and the cause. The root hears of any rank's failure.
void supervise(std::vector<Job> jobs, Communicator& communicator, double timeout,
               const std::function<void()>& tick);

}  // namespace rltrain
