#include "sweep/ranking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "metrics/statistics.hpp"

namespace rltrain {
namespace {

using Method = SweepOptions::Method;

class Ranker {
 public:
  Ranker(const SweepDesign& design, TrialStore& store, Proposer* proposer)
      : design_(design), store_(store), proposer_(proposer) {
    for (const SweepTrial& trial : design.trials) ranking_.trials.push_back({&trial});
  }

  Ranking rank_trials() {
    if (search() && confirm()) pick_winners();
    std::ranges::stable_sort(ranking_.trials, [this](const RankedTrial& a, const RankedTrial& b) {
      return precedes(a, b);
    });
    return std::move(ranking_);
  }

 private:
  /// `search` and `confirm` return whether all their jobs have results.
  bool search() {
    for (RankedTrial& ranked : ranking_.trials) {
      if (!ranked.trial->fork) candidates_.push_back(&ranked);
    }
    for (std::size_t rung = 0; rung < design_.rung_count(); ++rung) {
      if (design_.options.method == Method::pbt) admit_forks(rung);
      if (design_.options.halves() && rung > 0) halve();
      begin_stage(stage_name(rung));
      for (RankedTrial* ranked : candidates_) {
        ranked->rung = rung;
        SeedScores scores = look_up(*ranked->trial, design_.options.seeds, rung, rung > 0);
        if (!std::isnan(scores.score)) ranked->rung_scores.push_back(scores.score);
        // A race may be stopped at any time, so a trial keeps its score until it has a new one.
        if (design_.options.method != Method::race || !scores.jobs.empty())
          ranked->search = std::move(scores);
      }
      if (!ranking_.pending.empty() || propose(rung)) return false;
    }
    return true;
  }

  std::string stage_name(std::size_t rung) const {
    const Method method = design_.options.method;
    if (method == Method::tpe) {
      return fmt::format("search, up to trial {} of {}", design_.trials.size(),
                         design_.most_trials() * design_.points.size());
    }
    if (design_.rung_count() == 1) return "search";
    return fmt::format("{} {} of {}", method == Method::pbt ? "generation" : "rung", rung + 1,
                       design_.rung_count());
  }

  void halve() {
    keep_best([this](std::size_t count) { return design_.options.survivors_of(count); });
  }

  void admit_forks(std::size_t rung) {
    std::set<std::string> replaced;
    for (RankedTrial& ranked : ranking_.trials) {
      if (!ranked.trial->fork || ranked.trial->fork->rung != rung) continue;
      replaced.insert(ranked.trial->fork->replaces);
      candidates_.push_back(&ranked);
    }
    std::erase_if(candidates_, [&](const RankedTrial* ranked) {
      return replaced.contains(ranked->trial->name());
    });
  }

  /// Returns whether there are new trials.
  bool propose(std::size_t rung) {
    if (proposer_ == nullptr) return false;
    sort_candidates();
    std::vector<std::vector<const RankedTrial*>> by_point(design_.points.size());
    for (const RankedTrial* ranked : candidates_)
      by_point[design_.position_of(*ranked->trial)].push_back(ranked);
    for (const auto& ranked : by_point)
      std::ranges::move(proposer_->propose(rung, ranked), std::back_inserter(ranking_.proposed));
    return !ranking_.proposed.empty();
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

  /// If all of a group's last candidates have failed, the group has no winner: an eliminated trial
  /// does not win instead. In a race it does, since the user wants whatever policy there is.
  void pick_winners() {
    if (design_.options.method == Method::race) {
      candidates_.clear();
      for (RankedTrial& ranked : ranking_.trials) candidates_.push_back(&ranked);
    }
    keep_best([](std::size_t) { return std::size_t{1}; });
    for (RankedTrial* ranked : candidates_)
      ranked->is_winner = !std::isnan(deciding_scores(*ranked).score);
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
      std::optional<JobResult> result = trial.error ? JobResult{trial.error} : store_.find(job);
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

  void sort_candidates() {
    std::ranges::sort(candidates_, [this](const RankedTrial* a, const RankedTrial* b) {
      return precedes(*a, *b);
    });
  }

  /// Keeps the best `count(n)` of each group's n candidates. A trial without a score is dropped.
  template <class Count>
  void keep_best(Count count) {
    std::vector<std::size_t> places(design_.groups.size());
    for (const RankedTrial* ranked : candidates_) ++places[ranked->trial->group];
    std::ranges::transform(places, places.begin(), count);
    sort_candidates();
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

  /// The interquartile mean would trim a crash away, so the number of failures ranks before the
  /// score.
  bool precedes(const RankedTrial& a, const RankedTrial& b) const {
    const auto merit = [this](double value) {
      return std::isnan(value) ? -std::numeric_limits<double>::infinity()
                               : design_.criterion.signed_value(value);
    };
    const auto key = [&](const RankedTrial& ranked) {
      const SeedScores& seed_scores = deciding_scores(ranked);
      const bool is_time =
          design_.options.score == SweepOptions::Score::time && !std::isnan(seed_scores.score);
      return std::tuple(!ranked.confirmation.jobs.empty(), ranked.is_leader, ranked.rung,
                        !std::isnan(seed_scores.score),
                        -static_cast<double>(ranked.search.failures + ranked.confirmation.failures),
                        is_time ? -seed_scores.score : merit(seed_scores.score),
                        merit(seed_scores.mean));
    };
    if (a.trial->task != b.trial->task) return a.trial->task < b.trial->task;
    return key(a) != key(b) ? key(a) > key(b) : a.trial->number < b.trial->number;
  }

  const SweepDesign& design_;
  TrialStore& store_;
  Proposer* proposer_;
  Ranking ranking_;
  std::vector<RankedTrial*> candidates_;  // The trials that have not been eliminated.
};

}  // namespace

Ranking rank_trials(const SweepDesign& design, TrialStore& store, Proposer* proposer) {
  return Ranker(design, store, proposer).rank_trials();
}

}  // namespace rltrain
