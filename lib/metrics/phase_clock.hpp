// Where a worker's time goes. Every moment belongs to exactly one phase.
#pragma once

#include <array>
#include <cstddef>
#include <numeric>
#include <string_view>

#include "base/clock.hpp"

namespace rltrain {

enum class Phase { env, predict, train, sync, summary, eval, checkpoint, other };

inline constexpr std::array<std::string_view, 8> phase_names{
    "env", "predict", "train", "sync", "summary", "eval", "checkpoint", "other"};

struct PhaseTimes {
  std::array<double, phase_names.size()> seconds{};

  double& operator[](Phase phase) { return seconds[static_cast<std::size_t>(phase)]; }
  double total() const { return std::accumulate(seconds.begin(), seconds.end(), 0.0); }
  void add(const PhaseTimes& other, double weight = 1) {
    for (std::size_t i = 0; i < seconds.size(); ++i) seconds[i] += weight * other.seconds[i];
  }
};

class PhaseClock {
 public:
  /// Charges the time since the last call to the phase that ends, and returns that phase.
  Phase enter(Phase next, Clock::time_point now = Clock::now()) {
    times[phase_] += seconds_between(since_, now);
    since_ = now;
    const Phase ended = phase_;
    phase_ = next;
    return ended;
  }

  /// Restarts the clock at `now`, discarding the time since the last call.
  void restart(Clock::time_point now) {
    since_ = now;
    phase_ = Phase::other;
  }

  PhaseTimes times;

 private:
  Phase phase_ = Phase::other;
  Clock::time_point since_ = Clock::now();
};

/// Switches a clock to `phase` until the end of the scope.
class ScopedPhase {
 public:
  ScopedPhase(PhaseClock& clock, Phase phase) : clock_(clock), interrupted_(clock.enter(phase)) {}
  ScopedPhase(const ScopedPhase&) = delete;
  ~ScopedPhase() { clock_.enter(interrupted_); }

 private:
  PhaseClock& clock_;
  Phase interrupted_;
};

}  // namespace rltrain
