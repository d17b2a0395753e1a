#include "sweep/standings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "metrics/statistics.hpp"

namespace rltrain {
namespace {

using Field = std::vector<TrialStanding*>;

class Assessor {
 public:
  Assessor(const SweepDesign& design, Ledger& ledger) : design_(design), ledger_(ledger) {
    for (const SweepTrial& trial : design.trials) standings_.trials.push_back({&trial});
  }

  Standings assess() {
    const bool is_complete = search() && confirm();
    std::ranges::stable_sort(
        standings_.trials,
        [this](const TrialStanding& a, const TrialStanding& b) { return precedes(a, b); });
    std::vector<bool> has_winner(design_.groups.size());
    for (TrialStanding& standing : standings_.trials) {
      if (!is_complete || has_winner[standing.trial->group] || std::isnan(deciding(standing).score))
        continue;
      standing.is_winner = has_winner[standing.trial->group] = true;
    }
    return std::move(standings_);
  }

 private:
  /// Each of these returns whether its stages are complete.
  bool search() {
    const SweepOptions& options = design_.options;
    for (TrialStanding& standing : standings_.trials) field_.push_back(&standing);
    for (std::size_t rung = 0; rung < options.rung_count(); ++rung) {
      if (rung > 0) {
        keep_best([&](std::size_t count) {
          return std::max(
              static_cast<std::size_t>(std::ceil(static_cast<double>(count) / options.reduction)),
              options.leaders);
        });
      }
      begin_stage(options.rung_count() > 1 ? fmt::format("rung {} of {}", rung + 1, options.rungs)
                                           : "search");
      for (TrialStanding* standing : field_) {
        standing->rung = rung;
        standing->search = look_up(*standing->trial, options.seeds, rung, rung > 0);
      }
      if (!standings_.pending.empty()) return false;
    }
    return true;
  }

  bool confirm() {
    const std::vector<std::int64_t> seeds = design_.options.fresh_seeds();
    if (seeds.empty()) return true;
    keep_best([this](std::size_t) { return design_.options.leaders; });
    begin_stage("confirmation");
    for (TrialStanding* standing : field_) {
      standing->is_leader = true;
      standing->confirmation = look_up(*standing->trial, seeds, standing->rung, false);
    }
    return standings_.pending.empty();
  }

  void begin_stage(std::string name) {
    standings_.stage = std::move(name);
    standings_.stage_legs = 0;
  }

  Showing look_up(const SweepTrial& trial, const std::vector<std::int64_t>& seeds, std::size_t rung,
                  bool continues) {
    Showing showing;
    std::vector<double> scores, means;
    for (const std::int64_t seed : seeds) {
      const Leg leg{&trial, seed, rung, continues};
      ++standings_.stage_legs;
      std::optional<LegRecord> record = ledger_.find(leg);
      // A run that failed on an earlier rung is not continued, and stays failed.
      for (std::size_t earlier = 0; continues && earlier < rung && !record; ++earlier) {
        if (const auto before = ledger_.find({&trial, seed, earlier}); before && before->error)
          record = before;
      }
      if (!record) {
        standings_.pending.push_back(leg);
        continue;
      }
      showing.legs.emplace_back(leg, *record);
      if (record->error) {
        ++showing.failures;
      } else {
        scores.push_back(record->score);
        means.push_back(record->mean);
      }
    }
    showing.score = interquartile_mean(scores);
    showing.mean = interquartile_mean(means);
    return showing;
  }

  /// Narrows the field to the best `count(its size)` of each group that have a score.
  template <class Count>
  void keep_best(Count count) {
    std::vector<std::size_t> places(design_.groups.size());
    for (const TrialStanding* standing : field_) ++places[standing->trial->group];
    std::ranges::transform(places, places.begin(), count);
    std::ranges::sort(field_, [this](const TrialStanding* a, const TrialStanding* b) {
      return precedes(*a, *b);
    });
    Field kept;
    for (TrialStanding* standing : field_) {
      if (places[standing->trial->group] == 0 || std::isnan(standing->search.score)) continue;
      --places[standing->trial->group];
      kept.push_back(standing);
    }
    field_ = std::move(kept);
  }

  /// A leader is judged on its fresh seeds alone: the others chose it, and so flatter it.
  static const Showing& deciding(const TrialStanding& standing) {
    return standing.confirmation.legs.empty() ? standing.search : standing.confirmation;
  }

  /// The interquartile mean would trim a crash away, so fewer failures come before any score.
  bool precedes(const TrialStanding& a, const TrialStanding& b) const {
    const auto merit = [this](double value) {
      return std::isnan(value) ? -std::numeric_limits<double>::infinity()
                               : design_.criterion.merit(value);
    };
    const auto key = [&](const TrialStanding& standing) {
      const Showing& showing = deciding(standing);
      return std::tuple(
          !standing.confirmation.legs.empty(), standing.is_leader, standing.rung,
          !std::isnan(showing.score),
          -static_cast<double>(standing.search.failures + standing.confirmation.failures),
          merit(showing.score), merit(showing.mean));
    };
    return key(a) != key(b) ? key(a) > key(b) : a.trial < b.trial;
  }

  const SweepDesign& design_;
  Ledger& ledger_;
  Standings standings_;
  Field field_;  // The trials that are still in the running.
};

}  // namespace

Standings assess(const SweepDesign& design, Ledger& ledger) {
  return Assessor(design, ledger).assess();
}

}  // namespace rltrain
