#pragma once

#include <functional>

#include "base/clock.hpp"
#include "base/os/log.hpp"
#include "sweep/ranking.hpp"
#include "train/loop/requests.hpp"

namespace rltrain {

struct SweepProgress {
  const Value& summary;  // As last written.
  const std::string& stage;
  std::size_t done;
  std::size_t total;
  std::optional<double> seconds_left;  // In a race.
};

struct SweepContext {
  SweepDirectory directory;
  std::optional<std::size_t> jobs;
  Log& log;
  const Requests& requests;
  std::function<void(const SweepProgress&)> show;
  Clock::time_point start = Clock::now();  // A race's time counts from here.
};

/// Starts or continues the sweep, until it is complete or a signal asks it to stop. Returns the
/// content of sweep.json. Throws UsageError, having changed nothing, if the directory holds
/// something else or another sweep.
Value run_sweep(SweepDesign design, const SweepContext& context);

}  // namespace rltrain
