#include "train/loop/run_controller.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/error.hpp"
#include "base/text/quantities.hpp"
#include "base/text/suggestion.hpp"
#include "store/format.hpp"
#include "train/setup/model.hpp"

namespace rltrain {

RunController::Evaluators RunController::start_evaluators(const Plan& plan, Heartbeat& heartbeat) {
  Evaluators evaluators;
  if (plan.config.eval.episodes == 0) return evaluators;
  for (const std::string& split : plan.config.scored_splits)
    evaluators.try_emplace(split, plan, split, heartbeat);
  return evaluators;
}

RunController::RunController(const Plan& plan, Model& model, Evaluators evaluators,
                             RunWriter& writer, Log& log, Heartbeat& heartbeat, std::size_t ranks)
    : plan_(plan),
      model_(model),
      writer_(writer),
      log_(log),
      heartbeat_(heartbeat),
      evaluators_(std::move(evaluators)),
      schedule_(plan.config, ranks),
      criterion_(criterion_of(plan.config.eval)),
      stats_(writer.results().stats) {
  clock_.times = stats_.sync_point_time;
}

SyncDecision RunController::open(const SyncReport& report) {
  clock_.restart(Clock::now());
  const std::int64_t before = std::exchange(stats_.step, report.step);
  stats_.workers = report.workers;
  stats_.updates = 0;
  for (std::size_t group = 0; group < model_.optimizer.group_count(); ++group) {
    stats_.updates += model_.optimizer.updates(group);
  }

  const bool has_moved = report.step > before;
  const bool evaluates = has_moved && report.step >= schedule_.next_evaluation(before);
  const bool logs = has_moved && report.step >= schedule_.next_log(before);
  Value metrics = report.metrics;
  if (evaluates) evaluate_once(report.step, metrics);
  enter(Phase::summary);
  writer_.log_distributions(report.distributions);
  if (logs) writer_.log_metrics(metrics);

  const Stop stop = reason_to_stop(report);
  if (stop != Stop::none) writer_.prepare_to_stop();
  // A replay is too large to write at every evaluation, but a resume needs one to start from.
  const bool is_cheap = plan_.config.algorithm->replay_size() == 0 || !has_saved_;
  const bool save = (evaluates && is_cheap) || report.checkpoint || stop != Stop::none;
  if (save) enter(Phase::checkpoint);
  return {.stop = stop,
          .signal = stop == Stop::signal ? report.signal : 0,
          .has_logged = logs,
          .save = save,
          .report = save || evaluates};
}

void RunController::close(const SyncReport& report, const SyncDecision& decision,
                          Tensors worker_states) {
  if (decision.save) {
    Checkpoint state = save_weights(plan_, weights(), report.step);
    persist_training_state(Archive::saving_to(state.tensors), plan_, model_);
    has_saved_ = true;
    state.tensors.merge(worker_states);
    writer_.commit(std::move(state));
    if (report.checkpoint)
      log_.record(fmt::format("checkpoint at step {}", format_count(report.step)));
  }
  if (decision.stop != Stop::none && decision.stop != Stop::signal) {
    // A pause off the timetable is scored too, but after the commit: a resume forgets that score,
    // and so matches the unbroken run.
    Value metrics = report.metrics;
    evaluate_once(report.step, metrics);
    if (!decision.has_logged && report.metrics != Value::table()) writer_.log_metrics(metrics);
    score_holdouts(report.step);
  }
  if (decision.report) {
    enter(Phase::checkpoint);
    writer_.write_results(decision.stop);
  }
  clock_.enter(Phase::other);
}

Stop RunController::reason_to_stop(const SyncReport& report) const {
  const Config& config = plan_.config;
  const std::optional<Evaluation>& best = writer_.results().best;
  if (config.eval.target && best && criterion_.reaches(*best, *config.eval.target))
    return Stop::target;
  if (report.step >= config.run.steps) return Stop::steps;
  if (report.signal != 0) return Stop::signal;
  if (config.run.stop_at && report.step >= *config.run.stop_at) return Stop::stop_at;
  return report.out_of_time ? Stop::seconds : Stop::none;
}

void RunController::evaluate_once(std::int64_t step, Value& metrics) {
  if (plan_.config.eval.episodes == 0 || writer_.has_evaluated(step)) return;
  enter(Phase::checkpoint);
  const Weights scored = weights();
  const Checkpoint checkpoint = save_weights(plan_, scored, step);

  enter(Phase::eval);
  const double seconds = stats_.time().total();
  std::vector<Evaluation> evaluations;
  for (const std::string& split : plan_.config.scored_splits) {
    const Value score = this->score(scored, split);
    if (split == criterion_.split && !writer_.results().best) require_metric(score);
    evaluations.push_back({step, seconds, split, score});
    for (const auto& [name, value] : score.members())
      metrics.set(fmt::format("{}/{}", split, name), value);
    std::string line = fmt::format("step {}: {} return {} +- {}", format_count(step), split,
                                   format_score(score.at("return").number()),
                                   format_score(score.at("return_std").number()));
    if (const std::string& name = criterion_.metric; !find_name(metric_names(), name))
      line += fmt::format(", {} {}", name, format_score(metric_in(score, name)));
    // On a terminal, the progress bar and the closing curve say the same.
    log_.is_terminal() ? log_.record(line) : log_.info(line);
  }
  enter(Phase::checkpoint);
  writer_.add_evaluations(evaluations, checkpoint);
}

Value RunController::score(const Weights& weights, std::string_view split) {
  Evaluator& evaluator =
      evaluators_.at(split == holdout_split ? criterion_.split : std::string(split));
  const EvalResult score = evaluator.score(weights, evaluator.default_request(split));
  const std::optional<std::string> warning = score.warning(plan_.config.eval);
  if (warning && !std::exchange(has_warned_, true)) log_.warn(*warning);
  return score.metrics();
}

void RunController::require_metric(const Value& metrics) const {
  if (metrics.find(criterion_.metric) != nullptr) return;
  Names names;
  for (const Value::Member& metric : metrics.members()) names.push_back(metric.key);
  throw Failure(
      fmt::format("eval.metric is '{}', but no episode of {} ended with such a number; it must be "
                  "there at every ending, time limits too: {}",
                  criterion_.metric, plan_.config.env_of(criterion_.split).id,
                  offer_names(names, criterion_.metric)));
}

Weights RunController::best_weights() const {
  return load_weights(plan_, decode_checkpoint(writer_.best_checkpoint(), "best"));
}

void RunController::score_holdouts(std::int64_t step) {
  if (plan_.config.eval.episodes == 0) return;
  enter(Phase::eval);
  if (Evaluator& evaluator = evaluators_.at(criterion_.split); evaluator.dataset() != nullptr)
    return draw_paths(evaluator);
  const Value final = score(weights(), holdout_split);
  Value best;
  if (const std::optional<Evaluation>& chosen = writer_.results().best)
    best = chosen->step == step ? final : score(best_weights(), holdout_split);
  writer_.set_holdouts(best, final);
}

void RunController::draw_paths(Evaluator& evaluator) {
  constexpr std::size_t drawn_paths = 6;
  if (!writer_.results().best) return;
  EvalRequest request = evaluator.default_request(criterion_.split);
  request.episodes = std::min(request.episodes, drawn_paths);
  request.artifact = EpisodeArtifact::drawing;
  writer_.write_drawings(
      Value::table({{"format", format_version},
                    {"step", writer_.results().best->step},
                    {"split", request.split},
                    {"paths", evaluator.score(best_weights(), request).artifacts}}));
}

void RunController::enter(Phase phase) {
  heartbeat_.beat();
  clock_.enter(phase);
  stats_.sync_point_time = clock_.times;
  writer_.update(stats_);
}

}  // namespace rltrain
