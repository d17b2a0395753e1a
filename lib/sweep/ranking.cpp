#include "sweep/ranking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "metrics/statistics.hpp"

namespace rltrain {
namespace {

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
      if (!is_complete || has_winner[ranked.trial->group] ||
          std::isnan(deciding_scores(ranked).score))
        continue;
      ranked.is_winner = has_winner[ranked.trial->group] = true;
    }
    return std::move(ranking_);
  }

 private:
  /// `search` and `confirm` return whether all their jobs have results.
  bool search() {
    const SweepOptions& options = design_.options;
    for (RankedTrial& ranked : ranking_.trials) candidates_.push_back(&ranked);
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
      for (RankedTrial* ranked : candidates_) {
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
    for (RankedTrial* ranked : candidates_) {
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
    SeedScores seed_scores;
    std::vector<double> scores, means;
    for (const std::int64_t seed : seeds) {
      const TrialJob job{&trial, seed, rung, continues};
      ++ranking_.stage_jobs;
      std::optional<JobResult> result = store_.find(job);
      // A run that failed on an earlier rung is not continued, and stays failed.
      for (std::size_t earlier = 0; continues && earlier < rung && !result; ++earlier) {
        if (const auto before = store_.find({&trial, seed, earlier}); before && before->error)
          result = before;
      }
      if (!result) {
        ranking_.pending.push_back(job);
        continue;
      }
      seed_scores.jobs.emplace_back(job, *result);
      if (result->error) {
        ++seed_scores.failures;
      } else {
        scores.push_back(result->score);
        means.push_back(result->mean);
      }
    }
    seed_scores.score = interquartile_mean(scores);
    seed_scores.mean = interquartile_mean(means);
    return seed_scores;
  }

  /// Keeps the best `count(n)` of each group's n candidates. A trial without a score is dropped.
  template <class Count>
  void keep_best(Count count) {
    std::vector<std::size_t> places(design_.groups.size());
    for (const RankedTrial* ranked : candidates_) ++places[ranked->trial->group];
    std::ranges::transform(places, places.begin(), count);
    std::ranges::sort(candidates_, [this](const RankedTrial* a, const RankedTrial* b) {
      return precedes(*a, *b);
    });
    std::vector<RankedTrial*> kept;
    for (RankedTrial* ranked : candidates_) {
      if (places[ranked->trial->group] == 0 || std::isnan(ranked->search.score)) continue;
      --places[ranked->trial->group];
      kept.push_back(ranked);
    }
    candidates_ = std::move(kept);
  }

  /// A leader is ranked by its fresh seeds alone, since selection biases its search score upwards.
  static const SeedScores& deciding_scores(const RankedTrial& ranked) {
    return ranked.confirmation.jobs.empty() ? ranked.search : ranked.confirmation;
  }

  /// The interquartile mean would trim a crash away, so fewer failures come before any score.
  bool precedes(const RankedTrial& a, const RankedTrial& b) const {
    const auto merit = [this](double value) {
      return std::isnan(value) ? -std::numeric_limits<double>::infinity()
                               : design_.criterion.signed_value(value);
    };
    const auto key = [&](const RankedTrial& ranked) {
      const SeedScores& seed_scores = deciding_scores(ranked);
      return std::tuple(!ranked.confirmation.jobs.empty(), ranked.is_leader, ranked.rung,
                        !std::isnan(seed_scores.score),
                        -static_cast<double>(ranked.search.failures + ranked.confirmation.failures),
                        merit(seed_scores.score), merit(seed_scores.mean));
    };
    return key(a) != key(b) ? key(a) > key(b) : a.trial < b.trial;
  }

  const SweepDesign& design_;
  TrialStore& store_;
  Ranking ranking_;
  std::vector<RankedTrial*> candidates_;  // The trials that have not been eliminated.
};

}  // namespace

Ranking rank_trials(const SweepDesign& design, TrialStore& store) {
  return Ranker(design, store).rank_trials();
}

}  // namespace rltrain
