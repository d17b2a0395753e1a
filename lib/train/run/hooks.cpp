#include "train/run/hooks.hpp"

#include <fmt/format.h>

#include "base/text/quantities.hpp"
#include "train/run/callback_hook.hpp"
#include "train/setup/model.hpp"

namespace rltrain {
namespace {

class RunHook : public SyncHook {
 public:
  explicit RunHook(const HookContext& context) : run_(context) {}

 protected:
  const HookContext run_;
};

/// `last` and results.json list every evaluation, so rewriting them at each one would take
/// quadratic time. Once the list is long, this keeps the rewriting of one file to 1/40 of the run's
/// time.
class HistoryThrottle {
 public:
  bool allows(const RunWriter& writer) const {
    constexpr std::size_t short_history = 100;
    return writer.results().evaluations.size() <= short_history || Clock::now() >= next_write_at_;
  }
  void record_write(Clock::time_point start) {
    next_write_at_ = start + 40 * (Clock::now() - start);
  }

 private:
  Clock::time_point next_write_at_;
};

/// Under `eval.share_env`, an evaluation waits for the training episode to end. Only the run's last
/// one does not.
class SharedEnvHook final : public RunHook {
 public:
  using RunHook::RunHook;

  void before_decision(SyncPoint& point) override {
    const std::vector<Evaluation>& done = run_.writer.results().evaluations;
    const std::int64_t step = point.report.step, latest = done.empty() ? 0 : done.back().step;
    const bool is_owed = step > latest && step >= run_.schedule.next_evaluation(latest);
    point.is_evaluation_due =
        is_owed && !point.is_postponed &&
        (point.report.is_between_episodes || step >= run_.plan.config.run.steps);
    point.is_log_due |= point.is_evaluation_due && step > point.handled_step;
    if (is_owed) point.decision.loan = point.is_evaluation_due ? EnvLoan::taken : EnvLoan::wanted;
  }
};

class EvaluationHook final : public RunHook {
 public:
  using RunHook::RunHook;

  void before_decision(SyncPoint& point) override try {
    if (point.is_evaluation_due) run_.scorer.evaluate(point);
  } catch (const ScoringInterrupted& interrupted) {
    point.report.requests.signal = interrupted.signal;
    point.is_postponed = true;
    point.is_log_due = false;
  }
};

class LoggingHook final : public RunHook {
 public:
  using RunHook::RunHook;

  void before_decision(SyncPoint& point) override {
    point.enter(Phase::summary);
    run_.writer.log_histograms(point.report.histograms);
    if (point.is_log_due) run_.writer.log_metrics(point.metrics);
    point.decision.has_logged = point.is_log_due;
  }
};

class StoppingHook final : public RunHook {
 public:
  using RunHook::RunHook;

  void before_decision(SyncPoint& point) override {
    SyncDecision& decision = point.decision;
    decision.stop = point.is_postponed ? StopReason::signal : reason_to_stop(point.report);
    if (decision.stop == StopReason::signal) decision.signal = point.report.requests.signal;
    if (decision.stop != StopReason::none) run_.writer.prepare_to_stop();
    if (decision.stop == StopReason::steps) warn_of_no_updates(point.stats);
  }

 private:
  void warn_of_no_updates(const RunStats& stats) const {
    if (stats.updates == 0)
      return run_.log.warn("the run ended before its first update, so nothing was learned");
    for (std::size_t i = 0; i < run_.models.size(); ++i) {
      if (run_.models[i].optimizer.updates(0) > 0 || run_.plan.policies[i].label.empty()) continue;
      run_.log.warn(fmt::format("the policy '{}' was never updated: its agents took too few steps",
                                run_.plan.policies[i].name));
    }
  }

  StopReason reason_to_stop(const SyncReport& report) const {
    const Config& config = run_.plan.config;
    const std::optional<Evaluation>& best = run_.writer.results().best;
    if (config.eval.target && best && criterion_of(config.eval).reaches(*best, *config.eval.target))
      return StopReason::target;
    if (report.step >= config.run.steps) return StopReason::steps;
    if (report.requests.signal != 0) return StopReason::signal;
    if (report.requests.finish) return StopReason::request;
    if (config.run.stop_at && report.step >= *config.run.stop_at) return StopReason::stop_at;
    return report.requests.out_of_time ? StopReason::seconds : StopReason::none;
  }
};

/// Writes `last`, the checkpoint that a run resumes from.
class CheckpointHook final : public RunHook {
 public:
  using RunHook::RunHook;

  void before_decision(SyncPoint& point) override {
    // A replay buffer is too large to write at every evaluation, so only the first one saves it.
    const bool is_cheap = !run_.plan.config.algorithm->capabilities().off_policy || !has_saved_;
    point.decision.save = (point.is_evaluation_due && is_cheap && throttle_.allows(run_.writer)) ||
                          point.report.requests.checkpoint ||
                          point.decision.stop != StopReason::none;
    if (point.decision.save) point.enter(Phase::checkpoint);
  }

  void after_decision(SyncPoint& point) override {
    if (!point.decision.save) return;
    const Clock::time_point start = Clock::now();
    Checkpoint state =
        save_weights(run_.plan, run_.writer.weights_of(run_.models), point.report.step);
    persist_training_state(Archive::saving_to(state.tensors), run_.plan, run_.models);
    if (run_.pool != nullptr) run_.pool->persist(Archive::saving_to(state.tensors));
    state.tensors.merge(point.worker_states);
    run_.writer.commit(std::move(state),
                       point.is_postponed ? point.handled_step : point.report.step);
    throttle_.record_write(start);
    has_saved_ = true;
    if (point.report.requests.checkpoint)
      run_.log.record(fmt::format("checkpoint at step {}", format_count(point.report.step)));
  }

 private:
  bool has_saved_ = false;
  HistoryThrottle throttle_;
};

/// Scores a run that ends or pauses. It comes after the checkpoint, so that a resume forgets a
/// score that was not on the schedule, and matches the unbroken run.
class FinalScoreHook final : public RunHook {
 public:
  using RunHook::RunHook;

  void after_decision(SyncPoint& point) override try {
    const SyncDecision& decision = point.decision;
    if (decision.stop == StopReason::none || decision.stop == StopReason::signal) return;
    run_.scorer.evaluate(point);
    if (!decision.has_logged && has_new_metrics(point.report))
      run_.writer.log_metrics(point.metrics);
    run_.scorer.finish(point);
  } catch (const ScoringInterrupted& interrupted) {
    point.decision.stop = StopReason::signal;
    point.decision.signal = interrupted.signal;
  }

 private:
  /// Whether a round has run since the last logging point. The pool's rating is always there.
  static bool has_new_metrics(const SyncReport& report) {
    return std::ranges::any_of(report.metrics.members(), [](const Value::Member& metric) {
      return metric.key != rating_metric;
    });
  }
};

/// Writes results.json.
class ResultsHook final : public RunHook {
 public:
  using RunHook::RunHook;

  void after_decision(SyncPoint& point) override {
    if (!point.decision.save && !(point.is_evaluation_due && throttle_.allows(run_.writer))) return;
    point.enter(Phase::checkpoint);
    const Clock::time_point start = Clock::now();
    run_.writer.write_results(point.decision.stop);
    throttle_.record_write(start);
  }

 private:
  HistoryThrottle throttle_;
};

}  // namespace

SyncHooks make_hooks(const HookContext& context) {
  SyncHooks hooks;
  if (context.plan.config.env->is_shared && context.plan.config.eval.episodes > 0)
    hooks.push_back(std::make_unique<SharedEnvHook>(context));
  hooks.push_back(std::make_unique<EvaluationHook>(context));
  hooks.push_back(std::make_unique<LoggingHook>(context));
  if (caller() != nullptr) hooks.push_back(make_callback_hook(*caller(), context));
  hooks.push_back(std::make_unique<StoppingHook>(context));
  hooks.push_back(std::make_unique<CheckpointHook>(context));
  hooks.push_back(std::make_unique<FinalScoreHook>(context));
  hooks.push_back(std::make_unique<ResultsHook>(context));
  return hooks;
}

}  // namespace rltrain
