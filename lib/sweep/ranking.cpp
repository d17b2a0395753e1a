#include "sweep/ranking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "metrics/statistics.hpp"

namespace rltrain {
namespace {

using Field = std::vector<RankedTrial*>;

class Ranker {
 public:
  Ranker(const SweepDesign& design, TrialStore& store) : design_(design), store_(store) {
    for (const SweepTrial& trial : design.trials) ranking_.trials.push_back({&trial});
  }

  Ranking rank_trials() {
    const bool is_complete = search() && confirm();
    std::ranges::stable_sort(ranking_.trials, [this](const RankedTrial& a, const RankedTrial& b) {
      return precedes(a, b);
    });
    std::vector<bool> has_winner(design_.groups.size());
    for (RankedTrial& ranked : ranking_.trials) {
      if (!is_complete || has_winner[ranked.trial->group] || std::isnan(deciding(ranked).score))
        continue;
      ranked.is_winner = has_winner[ranked.trial->group] = true;
    }
    return std::move(ranking_);
  }

 private:
  /// Each of these returns whether its stages are complete.
  bool search() {
    const SweepOptions& options = design_.options;
    for (RankedTrial& ranked : ranking_.trials) field_.push_back(&ranked);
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
      for (RankedTrial* ranked : field_) {
        ranked->rung = rung;
        ranked->search = look_up(*ranked->trial, options.seeds, rung, rung > 0);
      }
      if (!ranking_.pending.empty()) return false;
    }
    return true;
  }

  bool confirm() {
    const std::vector<std::int64_t> seeds = design_.options.fresh_seeds();
    if (seeds.empty()) return true;
    keep_best([this](std::size_t) { return design_.options.leaders; });
    begin_stage("confirmation");
    for (RankedTrial* ranked : field_) {
      ranked->is_leader = true;
      ranked->confirmation = look_up(*ranked->trial, seeds, ranked->rung, false);
    }
    return ranking_.pending.empty();
  }

  void begin_stage(std::string name) {
    ranking_.stage = std::move(name);
    ranking_.stage_jobs = 0;
  }

  SeedScores look_up(const SweepTrial& trial, const std::vector<std::int64_t>& seeds,
                     std::size_t rung, bool continues) {
    SeedScores seeds_run;
    std::vector<double> scores, means;
    for (const std::int64_t seed : seeds) {
      const TrialJob job{&trial, seed, rung, continues};
      ++ranking_.stage_jobs;
      std::optional<JobResult> record = store_.find(job);
      // A run that failed on an earlier rung is not continued, and stays failed.
      for (std::size_t earlier = 0; continues && earlier < rung && !record; ++earlier) {
        if (const auto before = store_.find({&trial, seed, earlier}); before && before->error)
          record = before;
      }
      if (!record) {
        ranking_.pending.push_back(job);
        continue;
      }
      seeds_run.jobs.emplace_back(job, *record);
      if (record->error) {
        ++seeds_run.failures;
      } else {
        scores.push_back(record->score);
        means.push_back(record->mean);
      }
    }
    seeds_run.score = interquartile_mean(scores);
    seeds_run.mean = interquartile_mean(means);
    return seeds_run;
  }

  /// Narrows the field to the best `count(its size)` of each group that have a score.
  template <class Count>
  void keep_best(Count count) {
    std::vector<std::size_t> places(design_.groups.size());
    for (const RankedTrial* ranked : field_) ++places[ranked->trial->group];
    std::ranges::transform(places, places.begin(), count);
    std::ranges::sort(
        field_, [this](const RankedTrial* a, const RankedTrial* b) { return precedes(*a, *b); });
    Field kept;
    for (RankedTrial* ranked : field_) {
      if (places[ranked->trial->group] == 0 || std::isnan(ranked->search.score)) continue;
      --places[ranked->trial->group];
      kept.push_back(ranked);
    }
    field_ = std::move(kept);
  }

  /// A leader is judged on its fresh seeds alone: the others chose it, and so flatter it.
  static const SeedScores& deciding(const RankedTrial& ranked) {
    return ranked.confirmation.jobs.empty() ? ranked.search : ranked.confirmation;
  }

  /// The interquartile mean would trim a crash away, so fewer failures come before any score.
  bool precedes(const RankedTrial& a, const RankedTrial& b) const {
    const auto merit = [this](double value) {
      return std::isnan(value) ? -std::numeric_limits<double>::infinity()
                               : design_.criterion.signed_value(value);
    };
    const auto key = [&](const RankedTrial& ranked) {
      const SeedScores& seeds_run = deciding(ranked);
      return std::tuple(!ranked.confirmation.jobs.empty(), ranked.is_leader, ranked.rung,
                        !std::isnan(seeds_run.score),
                        -static_cast<double>(ranked.search.failures + ranked.confirmation.failures),
                        merit(seeds_run.score), merit(seeds_run.mean));
    };
    return key(a) != key(b) ? key(a) > key(b) : a.trial < b.trial;
  }

  const SweepDesign& design_;
  TrialStore& store_;
  Ranking ranking_;
  Field field_;  // The trials that are still in the running.
};

}  // namespace

Ranking rank_trials(const SweepDesign& design, TrialStore& store) {
  return Ranker(design, store).rank_trials();
}

}  // namespace rltrain
