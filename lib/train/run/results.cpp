#include "train/run/results.hpp"

#include <array>

#include "store/format.hpp"
#include "store/run_directory.hpp"
#include "train/eval/criterion.hpp"
#include "train/eval/score_labels.hpp"

namespace rltrain {
namespace {

std::string_view stop_name(StopReason stop) {
  static constexpr std::array names{"",        "steps",   "target", "request",
                                    "stop_at", "seconds", "signal", "error"};
  return names.at(static_cast<std::size_t>(stop));
}

std::string_view status_after(StopReason stop) {
  if (stop == StopReason::none) return "running";
  if (stop == StopReason::signal) return "interrupted";
  return stop == StopReason::error ? "failed" : "completed";
}

Value::Array describe_workers(const RunStats& stats) {
  Value::Array workers;
  for (const WorkerStats& worker : stats.workers) {
    PhaseTimes time = stats.sync_point_time;
    time.add(worker.time);
    const auto updates = static_cast<double>(std::max<std::int64_t>(worker.updates, 1));
    workers.push_back(Value::table({{"steps", worker.steps},
                                    {"updates", worker.updates},
                                    {"staleness", static_cast<double>(worker.staleness) / updates},
                                    {"preempted", worker.preempted},
                                    {"time", to_value(time)}}));
  }
  return workers;
}

Value::Array describe_actors(const RunStats& stats) {
  Value::Array actors;
  for (const ActorStats& actor : stats.actors)
    actors.push_back(
        Value::table({{"steps", actor.steps}, {"time", to_value(stats.time_of(actor))}}));
  return actors;
}

Value describe_transfers(const Device& device) {
  Value bytes = Value::table();
  for (std::size_t i = 0; i < content_names.size(); ++i)
    bytes.set(content_names[i], device.transferred[i].load());
  return bytes;
}

Value labelled(Value score, const EvalOptions& options) {
  label_mode(score, options.mode, options.beam_width);
  return score;
}

Value::Array describe_evaluations(const Results& results, const EvalOptions& options) {
  Value::Array evaluations;
  for (const Evaluation& evaluation : results.evaluations) {
    const bool is_saved = results.saved_steps.contains(evaluation.step);
    evaluations.emplace_back(labelled(to_value(evaluation), options))
        .set("checkpoint", is_saved ? RunDirectory::step_name(evaluation.step) : Value());
  }
  return evaluations;
}

/// One checkpoint's metrics on each split; null if it has none.
Value scores_at(const Results& results, std::int64_t step) {
  Value splits = Value::table();
  for (const Evaluation& evaluation : results.evaluations) {
    if (evaluation.step == step) splits.set(evaluation.split, evaluation.metrics);
  }
  return splits.members().empty() ? Value() : splits;
}

Value describe_best(const Results& results, const EvalOptions& options) {
  if (!results.best) return {};
  const Criterion criterion = criterion_of(options);
  const Holdouts& holdouts = results.holdouts;
  const auto if_held_out = [&](Value value) {
    return holdouts.best.is_null() ? Value() : std::move(value);
  };
  return labelled(
      drop_unset(Value::table({{"step", results.best->step},
                               {"checkpoint", RunDirectory::best_name},
                               {"split", criterion.split},
                               {"metric", criterion.metric},
                               {"value", criterion.value(*results.best)},
                               {"splits", scores_at(results, results.best->step)},
                               {"holdout", holdouts.best},
                               {"interval", holdouts.interval},
                               {"episodes", if_held_out(holdouts.episodes)},
                               {"terminated", if_held_out(holdouts.share_terminated)}})),
      options);
}

Value describe_final(const Results& results) {
  if (status_after(results.stop) != "completed") return {};
  const std::int64_t step = results.stats.step;
  return drop_unset(Value::table(
      {{"step", step}, {"splits", scores_at(results, step)}, {"holdout", results.holdouts.final}}));
}

}  // namespace

Value to_value(const Results& results, const Plan& plan, const Path& directory) {
  const RunStats& stats = results.stats;
  const PhaseTimes time = stats.time();
  const double seconds = time.total();
  Value document = Value::table(
      {{"format", format_version},
       {"status", status_after(results.stop)},
       {"error", results.error},
       {"stop_reason", results.stop == StopReason::none ? Value() : stop_name(results.stop)},
       {"directory", directory.string()},
       {"seed", plan.config.run.seed},
       {"steps", stats.step},
       {"updates", stats.updates},
       {"summaries", stats.workers.empty() ? 0 : stats.workers[0].summaries},
       {"seconds", seconds},
       {"cpu_seconds", stats.cpu_seconds},
       {"steps_per_second", seconds > 0 ? static_cast<double>(stats.step) / seconds : 0},
       {"backend", plan.any_architecture().backend_name()},
       {leakage_key, results.trained_on.overlaps(plan.scored_on)},
       {same_episodes_key, results.holdouts.has_same_episodes},
       {"best", describe_best(results, plan.config.eval)},
       {"final", describe_final(results)},
       {"baseline", results.holdouts.baseline},
       {"baseline_episodes", results.holdouts.baseline_episodes},
       {"findings", results.holdouts.findings},
       {"time", to_value(time)}});
  if (results.stop != StopReason::error) document.erase("error");
  document.set("workers", describe_workers(stats));
  if (!stats.actors.empty()) document.set("actors", describe_actors(stats));
  if (const Device* device = plan.any_architecture().placement().device)
    document.set("transfers", describe_transfers(*device));
  document.set("evaluations", describe_evaluations(results, plan.config.eval));
  document.set("config", plan.config.resolved);
  document.set("provenance", results.provenance);
  return document;
}

}  // namespace rltrain
