#include "train/chair.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/error.hpp"
#include "base/quantities.hpp"
#include "base/suggestion.hpp"
#include "store/format.hpp"
#include "train/model.hpp"

namespace rltrain {

Chair::Evaluators Chair::start_evaluators(const Plan& plan, Heartbeat& heartbeat) {
  Evaluators evaluators;
  if (plan.config.eval.episodes == 0) return evaluators;
  for (const std::string& split : plan.config.scored_splits)
    evaluators.try_emplace(split, plan, split, heartbeat);
  return evaluators;
}

Chair::Chair(const Plan& plan, Model& model, Evaluators evaluators, Journal& journal, Log& log,
             Heartbeat& heartbeat, std::size_t ranks)
    : plan_(plan),
      model_(model),
      journal_(journal),
      log_(log),
      heartbeat_(heartbeat),
      evaluators_(std::move(evaluators)),
      timetable_(plan.config, ranks),
      criterion_(criterion_of(plan.config.eval)),
      standing_(journal.results().standing) {
  clock_.times = standing_.meetings;
}

Decision Chair::open(const Agenda& agenda) {
  clock_.restart(Clock::now());
  const std::int64_t before = std::exchange(standing_.step, agenda.step);
  standing_.workers = agenda.workers;
  standing_.updates = 0;
  for (std::size_t group = 0; group < model_.optimizer.group_count(); ++group) {
    standing_.updates += model_.optimizer.updates(group);
  }

  const bool has_moved = agenda.step > before;
  const bool evaluates = has_moved && agenda.step >= timetable_.next_evaluation(before);
  const bool logs = has_moved && agenda.step >= timetable_.next_log(before);
  Value metrics = agenda.metrics;
  if (evaluates) evaluate_once(agenda.step, metrics);
  enter(Phase::summary);
  journal_.log_distributions(agenda.distributions);
  if (logs) journal_.log_metrics(metrics);

  const Stop stop = reason_to_stop(agenda);
  if (stop != Stop::none) journal_.prepare_to_stop();
  // A replay is too large to write at every evaluation, but a resume needs one to start from.
  const bool is_cheap = plan_.config.algorithm->replay_size() == 0 || !has_saved_;
  const bool save = (evaluates && is_cheap) || agenda.checkpoint || stop != Stop::none;
  if (save) enter(Phase::checkpoint);
  return {.stop = stop,
          .signal = stop == Stop::signal ? agenda.signal : 0,
          .has_logged = logs,
          .save = save,
          .report = save || evaluates};
}

void Chair::close(const Agenda& agenda, const Decision& decision, Tensors worker_states) {
  if (decision.save) {
    Checkpoint state = save_weights(plan_, weights(), agenda.step);
    persist_training_state(Archive::saving_to(state.tensors), plan_, model_);
    has_saved_ = true;
    state.tensors.merge(worker_states);
    journal_.commit(std::move(state));
    if (agenda.checkpoint)
      log_.record(fmt::format("checkpoint at step {}", format_count(agenda.step)));
  }
  if (decision.stop != Stop::none && decision.stop != Stop::signal) {
    // A pause off the timetable is scored too, but after the commit: a resume forgets that score,
    // and so matches the unbroken run.
    Value metrics = agenda.metrics;
    evaluate_once(agenda.step, metrics);
    if (!decision.has_logged && agenda.metrics != Value::table()) journal_.log_metrics(metrics);
    score_holdouts(agenda.step);
  }
  if (decision.report) {
    enter(Phase::checkpoint);
    journal_.write_results(decision.stop);
  }
  clock_.enter(Phase::other);
}

Stop Chair::reason_to_stop(const Agenda& agenda) const {
  const Config& config = plan_.config;
  const std::optional<Evaluation>& best = journal_.results().best;
  if (config.eval.target && best && criterion_.reaches(*best, *config.eval.target))
    return Stop::target;
  if (agenda.step >= config.run.steps) return Stop::steps;
  if (agenda.signal != 0) return Stop::signal;
  if (config.run.stop_at && agenda.step >= *config.run.stop_at) return Stop::stop_at;
  return agenda.out_of_time ? Stop::seconds : Stop::none;
}

void Chair::evaluate_once(std::int64_t step, Value& metrics) {
  if (plan_.config.eval.episodes == 0 || journal_.has_evaluated(step)) return;
  enter(Phase::checkpoint);
  const Weights scored = weights();
  const Checkpoint checkpoint = save_weights(plan_, scored, step);

  enter(Phase::eval);
  const double seconds = standing_.time().total();
  std::vector<Evaluation> evaluations;
  for (const std::string& split : plan_.config.scored_splits) {
    const Value score = this->score(scored, split);
    if (split == criterion_.split && !journal_.results().best) require_metric(score);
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
  journal_.add_evaluations(evaluations, checkpoint);
}

Value Chair::score(const Weights& weights, std::string_view split) {
  Evaluator& evaluator =
      evaluators_.at(split == holdout_split ? criterion_.split : std::string(split));
  const Score score = evaluator.score(weights, evaluator.usual_trial(split));
  const std::optional<std::string> warning = score.warning(plan_.config.eval);
  if (warning && !std::exchange(has_warned_, true)) log_.warn(*warning);
  return score.metrics();
}

void Chair::require_metric(const Value& metrics) const {
  if (metrics.find(criterion_.metric) != nullptr) return;
  Names names;
  for (const Value::Member& metric : metrics.members()) names.push_back(metric.key);
  throw Failure(
      fmt::format("eval.metric is '{}', but no episode of {} ended with such a number; it must be "
                  "there at every ending, time limits too: {}",
                  criterion_.metric, plan_.config.env_of(criterion_.split).id,
                  offer_names(names, criterion_.metric)));
}

Weights Chair::best_weights() const {
  return load_weights(plan_, decode_checkpoint(journal_.best_checkpoint(), "best"));
}

void Chair::score_holdouts(std::int64_t step) {
  if (plan_.config.eval.episodes == 0) return;
  enter(Phase::eval);
  if (Evaluator& evaluator = evaluators_.at(criterion_.split); evaluator.items() != nullptr)
    return draw_paths(evaluator);
  const Value final = score(weights(), holdout_split);
  Value best;
  if (const std::optional<Evaluation>& chosen = journal_.results().best)
    best = chosen->step == step ? final : score(best_weights(), holdout_split);
  journal_.set_holdouts(best, final);
}

void Chair::draw_paths(Evaluator& evaluator) {
  constexpr std::size_t drawn_paths = 6;
  if (!journal_.results().best) return;
  Trial trial = evaluator.usual_trial(criterion_.split);
  trial.episodes = std::min(trial.episodes, drawn_paths);
  trial.account = Account::drawing;
  journal_.write_drawings(
      Value::table({{"format", format_version},
                    {"step", journal_.results().best->step},
                    {"split", trial.split},
                    {"paths", evaluator.score(best_weights(), trial).accounts}}));
}

void Chair::enter(Phase phase) {
  heartbeat_.beat();
  clock_.enter(phase);
  standing_.meetings = clock_.times;
  journal_.update(standing_);
}

}  // namespace rltrain
