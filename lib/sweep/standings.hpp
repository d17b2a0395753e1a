// What the ledger means: how the trials rank, and what is to be run next. It is a pure function of
// the records, so every process agrees on it, whatever the order in which runs ended.
#pragma once

#include <vector>

#include "sweep/ledger.hpp"

namespace rltrain {

/// A trial's results on some seeds.
struct Showing {
  std::vector<std::pair<Leg, LegRecord>> legs;  // Those that have ended.
  std::size_t failures = 0;
  /// Interquartile means over the rest; NaN if there are none.
  double score = 0;
  double mean = 0;
};

struct TrialStanding {
  const SweepTrial* trial;
  /// The highest that it has been promoted to.
  std::size_t rung = 0;
  Showing search{};
  bool is_leader = false;
  Showing confirmation{};
  bool is_winner = false;
};

struct Standings {
  /// Best first.
  std::vector<TrialStanding> trials;
  /// The legs of the earliest stage that is not complete. None once the sweep is.
  std::vector<Leg> pending;
  std::string stage;
  std::size_t stage_legs = 0;
};

Standings assess(const SweepDesign& design, Ledger& ledger);

}  // namespace rltrain
