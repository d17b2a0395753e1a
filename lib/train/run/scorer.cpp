#include "train/run/scorer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "base/error.hpp"
#include "base/text/quantities.hpp"
#include "base/text/suggestion.hpp"
#include "store/format.hpp"
#include "train/eval/findings.hpp"

namespace rltrain {
namespace {

/// The metrics that an evaluation's log line shows after the return.
Names shown_metrics(const Plan& plan) {
  Names names;
  for (const PolicyPlan& policy : plan.policies) {
    if (!policy.label.empty()) names.push_back(return_metric(policy.label));
  }
  if (plan.config.eval.opponent) std::ranges::copy(outcome_names(), std::back_inserter(names));
  if (plan.config.self_play) names.emplace_back(rating_metric);
  const std::string& picking = plan.config.eval.metric;
  if (!find_name(metric_names(), picking) && !find_name(names, picking)) names.push_back(picking);
  return names;
}

}  // namespace

Scorer::Evaluators Scorer::start_evaluators(const Plan& plan, Heartbeat& heartbeat) {
  Evaluators evaluators;
  if (plan.config.eval.episodes == 0) return evaluators;
  for (const std::string& split : plan.config.scored_splits)
    evaluators.emplace(split, std::make_unique<Evaluator>(plan, split, heartbeat));
  if (plan.config.eval.video == true) evaluators.at(plan.config.eval.split)->start_camera();
  return evaluators;
}

Scorer::Scorer(const Plan& plan, const Models& models, Evaluators evaluators, RunWriter& writer,
               Log& log, const Requests& requests)
    : plan_(plan),
      models_(models),
      evaluators_(std::move(evaluators)),
      writer_(writer),
      log_(log),
      requests_(requests),
      criterion_(criterion_of(plan.config.eval)) {}

void Scorer::evaluate(SyncPoint& point) {
  const std::int64_t step = point.report.step;
  if (plan_.config.eval.episodes == 0 || writer_.has_evaluated(step)) return;
  point.enter(Phase::checkpoint);
  const Weights scored = writer_.weights_of(models_);
  const Checkpoint checkpoint = save_weights(plan_, scored, step);

  point.enter(Phase::eval);
  const double seconds = point.stats.time().total();
  std::vector<Evaluation> evaluations;
  for (const std::string& split : plan_.config.scored_splits) {
    evaluations.push_back({step, seconds, split, metrics_of(play_split(scored, split), split),
                           point.stats.cpu_seconds});
    Value& score = evaluations.back().metrics;
    if (split == criterion_.split && !writer_.results().best) require_metric(score);
    if (const Value* rating = point.report.metrics.find(rating_metric);
        rating != nullptr && plan_.config.self_play)
      score.set(rating_metric, *rating);

    std::string line = fmt::format("step {}: {} return {} +- {}", format_count(step), split,
                                   format_score(score.at("return").number()),
                                   format_score(score.at("return_std").number()));
    for (const std::string& name : shown_metrics(plan_)) {
      if (const Value* value = score.find(name))
        line += fmt::format(", {} {}", name, format_score(value->number()));
    }
    // On a terminal, the progress bar and the closing curve already show this.
    log_.is_terminal() ? log_.record(line) : log_.info(line);
  }
  if (plan_.config.eval.video == true) {
    Evaluator& evaluator = *evaluators_.at(criterion_.split);
    writer_.write_video(step, evaluator.record_video(
                                  scored, evaluator.default_request(criterion_.split), observer()));
  }
  point.enter(Phase::checkpoint);
  writer_.add_evaluations(evaluations, checkpoint);
  for (const Evaluation& evaluation : evaluations) {
    for (const auto& [name, value] : evaluation.metrics.members())
      point.metrics.set(fmt::format("{}/{}", evaluation.split, name), value);
  }
}

// If every seed gave the same episode, and the policy still plays that episode on one seed, it
// would on the others too. Different actions might reach a random part of the task.
EvalResult Scorer::play_split(const Weights& weights, const std::string& split) {
  Evaluator& evaluator = *evaluators_.at(split);
  const EvalRequest all = evaluator.default_request(split);
  if (const auto known = repeated_.find(split); known != repeated_.end()) {
    EvalRequest first = all;
    first.episodes = 1;
    if (play(evaluator, weights, first).traces.front() == known->second.traces.front())
      return known->second;
    repeated_.erase(known);
  }
  EvalResult result = play(evaluator, weights, all);
  if (all.mode == Mode::greedy && evaluator.dataset() == nullptr && !plan_.opponent &&
      result.has_same_episodes())
    repeated_.emplace(split, result);
  return result;
}

EvalResult Scorer::play(Evaluator& evaluator, const Weights& weights, const EvalRequest& request) {
  EvalResult result = evaluator.score(weights, request, observer());
  const std::optional<std::string> warning = result.warning();
  if (warning && !std::exchange(has_warned_of_cuts_, true)) log_.warn(*warning);
  return result;
}

// A summed metric that no episode reported counts as 0 only if the previous evaluation had it.
Value Scorer::metrics_of(const EvalResult& result, std::string_view split) const {
  Value metrics = result.metrics();
  if (const Evaluation* before = latest(split)) {
    for (const std::string& name : result.sums) {
      if (metrics.find(name) == nullptr && before->metrics.find(name) != nullptr)
        metrics.set(name, 0.0);
    }
  }
  return metrics;
}

const Evaluation* Scorer::latest(std::string_view split) const {
  const auto newest_first = std::views::reverse(writer_.results().evaluations);
  const auto found = std::ranges::find(newest_first, split, &Evaluation::split);
  return found != newest_first.end() ? &*found : nullptr;
}

// Sampled actions make identical episodes differ, and a single episode shows nothing. In those two
// cases a few greedy episodes decide.
bool Scorer::repeats_one_episode(const Weights& weights, const EvalResult& holdout) {
  constexpr std::size_t enough_episodes = 10;
  Evaluator& evaluator = *evaluators_.at(criterion_.split);
  EvalRequest request = evaluator.default_request(holdout_split);
  if (!holdout.has_same_starts()) return false;
  if (request.mode != Mode::sample && request.episodes > 1) return holdout.has_same_episodes();
  request.mode = Mode::greedy;
  request.episodes = std::clamp<std::size_t>(request.episodes, 2, enough_episodes);
  return play(evaluator, weights, request).has_same_episodes();
}

EvalObserver Scorer::observer() {
  return {.on_step = [this] { check_for_signal(); },
          .warn =
              [this](const std::string& text) {
                if (!std::exchange(has_warned_of_length_, true)) log_.warn(text);
              }};
}

// Most evaluations finish within the grace period, and are not interrupted.
void Scorer::check_for_signal() {
  constexpr double grace_seconds = 0.25;
  if (requests_.signal == 0) return;
  if (!signalled_at_) signalled_at_ = Clock::now();
  if (seconds_between(*signalled_at_, Clock::now()) > grace_seconds)
    throw ScoringInterrupted{requests_.signal};
}

void Scorer::require_metric(const Value& metrics) const {
  if (metrics.find(criterion_.metric) != nullptr) return;
  Names names;
  for (const Value::Member& metric : metrics.members()) names.push_back(metric.key);
  throw Failure(
      fmt::format("eval.metric is '{}', but no episode of {} had such a number in evaluation; it "
                  "must be there at every ending, time limits too: {}\n  the metrics seen: {}",
                  criterion_.metric, plan_.config.env_of(criterion_.split).id,
                  offer_names(names, criterion_.metric), join(names)));
}

Weights Scorer::best_weights() const {
  return load_weights(plan_, decode_checkpoint(writer_.best_checkpoint(), "best"));
}

// The count comes from steps and not from seconds, so that a run's results repeat.
std::size_t Scorer::held_out_episodes(std::int64_t step) const {
  constexpr double share_of_steps = 0.02, most_episodes = 1000;
  const EvalOptions& options = plan_.config.eval;
  if (options.holdout_episodes) return *options.holdout_episodes;
  const EnvOptions& env = plan_.config.env_of(criterion_.split);
  const bool is_costlier_than_training = env.is_shared || env.is_vector() ||
                                         options.mode == Mode::beam ||
                                         (plan_.opponent && plan_.opponent->minimax_depth);
  const std::optional<Evaluation>& best = writer_.results().best;
  if (is_costlier_than_training || !best) return options.episodes;
  double agents = 0;
  for (const PolicyPlan& policy : plan_.policies)
    agents += static_cast<double>(std::max<std::size_t>(policy.agents.size(), 1));
  const double length = std::max({metric_in(best->metrics, "length"),
                                  metric_in(latest(criterion_.split)->metrics, "length"), 1.0});
  const double affordable = share_of_steps * static_cast<double>(step) / (agents * length);
  // An even number gives each player of a game the first move equally often.
  return std::max(options.episodes,
                  static_cast<std::size_t>(std::min(affordable, most_episodes)) / 2 * 2);
}

// A machine that exists once may be a real one, which nobody has asked to be driven at random.
std::optional<EvalResult> Scorer::play_at_random(const EvalRequest& request,
                                                 const EvalResult& held_out) {
  const EnvOptions& env = plan_.config.env_of(criterion_.split);
  if (env.is_shared) return std::nullopt;
  double turns = 0;
  for (const Evaluation& evaluation : curve())
    turns = std::max(turns, metric_in(evaluation.metrics, "length"));
  turns *= static_cast<double>(plan_.config.eval.episodes);
  turns = std::max(turns, std::reduce(held_out.lengths.begin(), held_out.lengths.end()));
  try {
    return evaluators_.at(criterion_.split)
        ->score_random_play(request, static_cast<std::size_t>(std::llround(turns)),
                            {.on_step = observer().on_step});
  } catch (const Failure& failure) {
    log_.warn(fmt::format("there is no baseline, since random play failed: {}", failure.what()));
    return std::nullopt;
  }
}

std::vector<Evaluation> Scorer::curve() const {
  std::vector<Evaluation> evaluations = criterion_.rank(writer_.results().evaluations);
  std::ranges::sort(evaluations, {}, &Evaluation::step);
  return evaluations;
}

void Scorer::finish(SyncPoint& point) {
  if (plan_.config.eval.episodes == 0) return;
  point.enter(Phase::eval);
  Evaluator& evaluator = *evaluators_.at(criterion_.split);
  const std::optional<Evaluation>& chosen = writer_.results().best;
  const std::optional<double> target = plan_.config.eval.target;
  Evidence evidence{.plan = plan_,
                    .curve = curve(),
                    .has_reached_target = chosen && target && criterion_.reaches(*chosen, *target)};
  if (evaluator.dataset() != nullptr) {
    writer_.set_holdouts({.findings = list_findings(evidence)});
    return record_figures(evaluator);
  }

  EvalRequest request = evaluator.default_request(holdout_split);
  request.episodes = held_out_episodes(point.report.step);
  Weights weights = writer_.weights_of(models_);
  EvalResult result = play(evaluator, weights, request);
  Holdouts holdouts{.episodes = request.episodes, .final = metrics_of(result, criterion_.split)};
  if (chosen && chosen->step != point.report.step) {
    weights = best_weights();
    result = play(evaluator, weights, request);
  }
  evidence.has_same_episodes = holdouts.has_same_episodes = repeats_one_episode(weights, result);
  const std::optional<EvalResult> random = play_at_random(request, result);
  if (random) {
    evidence.random = &*random;
    holdouts.baseline = metrics_of(*random, criterion_.split);
    holdouts.baseline_episodes = random->returns.size();
  }
  if (chosen) {
    evidence.held_out = &result;
    holdouts.best = metrics_of(result, criterion_.split);
    if (!holdouts.has_same_episodes) holdouts.interval = result.interval_of(criterion_.metric);
    holdouts.share_terminated = result.behaviour.share_terminated();
  }
  holdouts.findings = list_findings(evidence);
  writer_.set_holdouts(std::move(holdouts));
}

void Scorer::record_figures(Evaluator& evaluator) {
  constexpr std::size_t max_figures = 6;
  if (!writer_.results().best) return;
  EvalRequest request = evaluator.default_request(criterion_.split);
  request.episodes = std::min(request.episodes, max_figures);
  request.artifact = EpisodeArtifact::figure;
  writer_.write_figures(
      Value::table({{"format", format_version},
                    {"step", writer_.results().best->step},
                    {"split", request.split},
                    {RunDirectory::figures_key,
                     evaluator.score(best_weights(), request, observer()).artifacts}}));
}

}  // namespace rltrain
