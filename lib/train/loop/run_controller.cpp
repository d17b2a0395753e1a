#include "train/loop/run_controller.hpp"

#include <utility>

namespace rltrain {

RunController::RunController(EventSchedule schedule, const Models& models, RunStats stats,
                             std::int64_t handled_step,
                             std::function<void(const RunStats&)> publish, SyncHooks hooks)
    : schedule_(schedule),
      models_(models),
      stats_(std::move(stats)),
      handled_step_(handled_step),
      publish_(std::move(publish)),
      hooks_(std::move(hooks)) {
  clock_.times = stats_.sync_point_time;
}

SyncDecision RunController::open(SyncReport report) {
  clock_.restart(Clock::now());
  if (point_) handled_step_ = point_->handled_step;  // That sync point has failed.
  const std::int64_t previous = std::exchange(handled_step_, report.step);
  const bool has_failed = report.has_failed;
  stats_.step = report.step;
  stats_.cpu_seconds += report.cpu_seconds;
  stats_.workers = report.workers;
  stats_.actors = report.actors;
  stats_.updates = 0;
  for (const Model& model : models_) {
    for (std::size_t group = 0; group < model.optimizer.group_count(); ++group)
      stats_.updates += model.optimizer.updates(group);
  }

  const auto has_reached = [&](std::int64_t step) {
    return !has_failed && stats_.step > previous && stats_.step >= step;
  };
  SyncPoint& point = point_.emplace(
      SyncPoint{.report = std::move(report),
                .stats = stats_,
                .enter = [this](Phase phase) { enter(phase); },
                .handled_step = previous,
                .is_evaluation_due = has_reached(schedule_.next_evaluation(previous)),
                .is_log_due = has_reached(schedule_.next_log(previous)),
                .is_postponed = has_failed});
  point.metrics = point.report.metrics;
  if (!stats_.actors.empty()) {
    const Value waiting = stats_.waiting();
    for (const auto& [name, seconds] : waiting.members()) point.metrics.set(name, seconds);
  }
  for (const auto& hook : hooks_) hook->before_decision(point);
  return point.decision;
}

SyncDecision RunController::close(Tensors worker_states) {
  point_->worker_states = std::move(worker_states);
  for (const auto& hook : hooks_) hook->after_decision(*point_);
  const SyncDecision decision = point_->decision;
  point_.reset();
  clock_.enter(Phase::other);
  return decision;
}

void RunController::enter(Phase phase) {
  clock_.enter(phase);
  stats_.sync_point_time = clock_.times;
  publish_(stats_);
}

}  // namespace rltrain
