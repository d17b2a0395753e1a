#include "train/loop/coordinator.hpp"

#include <algorithm>
#include <ranges>

#include "base/bytes.hpp"
#include "base/os/subprocess.hpp"
#include "simd/denormals.hpp"
#include "sync/remote_tensors.hpp"
#include "sync/round_queue.hpp"

namespace rltrain {

Coordinator::Coordinator(const Config& config, Communicator& communicator, const Workers& workers,
                         Requests& requests, RunController* controller, OpponentPool* pool)
    : config_(config),
      communicator_(communicator),
      workers_(workers),
      requests_(requests),
      controller_(controller),
      pool_(pool),
      schedule_(config, communicator.size()),
      barrier_(workers.size()) {}

void Coordinator::work(Worker& worker) {
  const simd::FlushDenormals flush;
  try {
    run_rounds(worker);
  } catch (const ActorFailure&) {
    // The learner was waiting between two rounds, so its state is consistent.
    requests_.checkpoint = true;
    enter_sync_point(worker, Phase::checkpoint);
    throw;
  }
}

void Coordinator::run_rounds(Worker& worker) {
  const bool is_leader = &worker == workers_.front().get();
  for (bool continues = enter_sync_point(worker, Phase::other); continues;) {
    const Sync::Advance advance = worker.run_round(requests_);
    if (is_leader) displayed_step_.store(advance.step, std::memory_order_relaxed);
    if (advance.step >= next_sync_point_) {
      const bool evaluates =
          config_.eval.episodes > 0 && advance.step >= schedule_.next_evaluation(synced_at_);
      continues = enter_sync_point(worker, evaluates ? Phase::eval : Phase::summary);
    } else if (decision_.loan == EnvLoan::wanted && worker.source().is_between_episodes()) {
      continues = enter_sync_point(worker, Phase::eval);
    } else if (advance.wants_sync_point) {
      continues = enter_sync_point(worker, Phase::checkpoint);
    }
  }
}

bool Coordinator::save_interrupted_round() {
  if (communicator_.size() > 1 || workers_.front()->run_steps() == saved_step_) return false;
  for (const auto& worker : workers_) {
    worker->heartbeat.revive();
    worker->source().interrupt();
  }
  has_failed_ = true;
  run_sync_point();
  return true;
}

void Coordinator::check_clocks() {
  const Clock::time_point now = Clock::now();
  if (config_.run.seconds && seconds_between(started_at_, now) >= *config_.run.seconds)
    requests_.out_of_time = true;
  if (communicator_.is_root() && seconds_between(saved_at_, now) >= config_.checkpoint.seconds) {
    saved_at_ = now;
    requests_.checkpoint = true;
  }
}

bool Coordinator::enter_sync_point(Worker& worker, Phase purpose) {
  if (synced_at_ >= 0) {
    worker.source().settle();
    worker.clock.enter(purpose);
  }
  barrier_.arrive_and_wait(worker.heartbeat);
  if (&worker == workers_.front().get()) run_sync_point();
  barrier_.arrive_and_wait(worker.heartbeat);
  return decision_.stop == StopReason::none;
}

// The workers' clocks are paused here. The controller's clock counts the time for all of them.
void Coordinator::run_sync_point() {
  Heartbeat& heartbeat = workers_.front()->heartbeat;
  const Clock::time_point opened = Clock::now();
  for (const auto& worker : workers_) {
    if (synced_at_ >= 0) worker->clock.enter(Phase::other, opened);
  }
  SyncReport report = gather_report();
  const std::int64_t step = report.step;
  if (pool_ != nullptr) {
    pool_->update(step, communicator_, heartbeat);
    if (const std::optional<double> rating = pool_->rating())
      report.metrics.set(rating_metric, *rating);
  }
  std::string bytes;
  if (controller_ != nullptr) pack(bytes, controller_->open(std::move(report)));
  decision_ = broadcast_decision(bytes, heartbeat);
  for (const auto& worker : workers_) {
    if (decision_.has_logged) worker->recorder.clear();
    worker->source().set_loan(decision_.loan);
  }

  if (decision_.save) {
    save(heartbeat);
  } else if (controller_ != nullptr) {
    controller_->close({});
  }

  const bool has_resumed = synced_at_ < 0 && step > 0;
  if (decision_.save || has_resumed) saved_step_ = step;
  synced_at_ = step;
  next_sync_point_ = schedule_.next_sync_point(synced_at_);
  displayed_step_.store(synced_at_, std::memory_order_relaxed);
  cpu_seconds_at_close_ = cpu_seconds();
  const Clock::time_point closed = Clock::now();
  if (decision_.save) saved_at_ = closed;
  for (const auto& worker : workers_) worker->clock.restart(closed);
}

SyncReport Coordinator::gather_report() {
  const RequestFlags local_flags{requests_.signal, requests_.finish, requests_.out_of_time,
                                 requests_.checkpoint.exchange(false)};
  std::string bytes;
  pack(bytes, local_flags);
  pack(bytes, synced_at_ >= 0 ? cpu_seconds() - cpu_seconds_at_close_ : 0.0);
  for (const auto& worker : workers_) {
    pack(bytes, worker->stats());
    pack_all(bytes, worker->recorder.totals());
  }

  Worker& leader = *workers_.front();
  SyncReport report;
  report.step = leader.run_steps();
  report.is_between_episodes = leader.source().is_between_episodes();
  report.has_failed = has_failed_;
  report.actors = leader.source().actor_stats();
  report.histograms = leader.take_histograms();
  requests_.summaries = false;
  std::vector<double> totals(leader.recorder.totals().size());
  for (const std::string& message : communicator_.gather(bytes, leader.heartbeat)) {
    std::string_view rest = message;
    const auto flags = unpack<RequestFlags>(rest);
    report.requests.signal = std::max(report.requests.signal, flags.signal);
    report.requests.finish |= flags.finish;
    report.requests.out_of_time |= flags.out_of_time;
    report.requests.checkpoint |= flags.checkpoint;
    report.cpu_seconds += unpack<double>(rest);
    while (!rest.empty()) {
      report.workers.push_back(unpack<WorkerStats>(rest));
      for (double& total : totals) total += unpack<double>(rest);
    }
  }
  report.metrics = leader.recorder.means(totals);
  return report;
}

// The root streams the other ranks' states while it writes the checkpoint.
void Coordinator::save(Heartbeat& heartbeat) {
  Tensors states;
  for (const auto& worker : workers_) worker->persist(Archive::saving_to(states));

  std::string bytes;
  if (controller_ == nullptr) {
    serve_tensors(states, communicator_, 0, heartbeat);
  } else {
    const auto others = std::views::iota(std::size_t{1}, communicator_.size());
    for (const std::size_t rank : others)
      states.merge(borrow_tensors(communicator_, rank, heartbeat));
    pack(bytes, controller_->close(std::move(states)));
    for (const std::size_t rank : others) release_tensors(communicator_, rank, heartbeat);
  }
  // A signal may have ended the final scoring, and so changed the decision.
  decision_ = broadcast_decision(bytes, heartbeat);
}

SyncDecision Coordinator::broadcast_decision(std::string bytes, Heartbeat& heartbeat) {
  communicator_.broadcast(bytes, heartbeat);
  std::string_view received = bytes;
  return unpack<SyncDecision>(received);
}

}  // namespace rltrain
