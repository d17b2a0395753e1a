#include "train/coordinator.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "simd/denormals.hpp"
#include "store/safetensors.hpp"

namespace rltrain {

Coordinator::Coordinator(const Config& config, World& world, const Workers& workers,
                         Requests& requests, Chair* chair)
    : config_(config),
      world_(world),
      workers_(workers),
      requests_(requests),
      chair_(chair),
      timetable_(config, world.size()),
      barrier_(workers.size()) {}

void Coordinator::work(Worker& worker) {
  const simd::FlushDenormals flush;
  const bool leads = &worker == workers_.front().get();
  for (bool goes_on = meet(worker, Phase::other); goes_on;) {
    const Sync::Advance advance = worker.run_round(requests_);
    if (leads) shown_step_.store(advance.step, std::memory_order_relaxed);
    if (advance.step >= next_meeting_) {
      const bool evaluates =
          config_.eval.episodes > 0 && advance.step >= timetable_.next_evaluation(met_at_);
      goes_on = meet(worker, evaluates ? Phase::eval : Phase::summary);
    } else if (advance.meet) {
      goes_on = meet(worker, Phase::checkpoint);
    }
  }
}

void Coordinator::check_clocks() {
  const Clock::time_point now = Clock::now();
  if (config_.run.seconds && seconds_between(started_at_, now) >= *config_.run.seconds)
    requests_.out_of_time = true;
  if (world_.is_root() && seconds_between(saved_at_, now) >= config_.checkpoint.seconds) {
    saved_at_ = now;
    requests_.checkpoint = true;
  }
}

bool Coordinator::meet(Worker& worker, Phase purpose) {
  if (met_at_ >= 0) worker.clock.enter(purpose);
  barrier_.arrive_and_wait(worker.heartbeat);
  if (&worker == workers_.front().get()) hold_meeting();
  barrier_.arrive_and_wait(worker.heartbeat);
  return decision_.stop == Stop::none;
}

// The workers' clocks stand still meanwhile: the chair's runs for them all.
void Coordinator::hold_meeting() {
  Heartbeat& heartbeat = workers_.front()->heartbeat;
  const Clock::time_point opened = Clock::now();
  for (const auto& worker : workers_) {
    if (met_at_ >= 0) worker->clock.enter(Phase::other, opened);
  }
  const Agenda agenda = gather_agenda();

  std::string bytes;
  if (chair_ != nullptr) {
    const Decision decision = chair_->open(agenda);
    pack(bytes, decision);
  }
  world_.broadcast(bytes, heartbeat);
  std::string_view received = bytes;
  decision_ = unpack<Decision>(received);
  for (const auto& worker : workers_) {
    if (decision_.has_logged) worker->recorder.clear();
  }

  Tensors states = decision_.save ? gather_states() : Tensors();
  if (chair_ != nullptr) chair_->close(agenda, decision_, std::move(states));
  // No rank goes on, or home, before the root has written.
  if (decision_.save) world_.broadcast(bytes, heartbeat);

  met_at_ = agenda.step;
  next_meeting_ = timetable_.next_meeting(met_at_);
  shown_step_.store(met_at_, std::memory_order_relaxed);
  const Clock::time_point closed = Clock::now();
  if (decision_.save) saved_at_ = closed;
  for (const auto& worker : workers_) worker->clock.restart(closed);
}

Agenda Coordinator::gather_agenda() {
  struct Wishes {
    int signal;
    bool out_of_time;
    bool checkpoint;
  };
  const Wishes own{requests_.signal, requests_.out_of_time, requests_.checkpoint.exchange(false)};
  std::string bytes;
  pack(bytes, own);
  for (const auto& worker : workers_) {
    const WorkerReport report = worker->report();
    pack(bytes, report);
    pack_all(bytes, worker->recorder.totals());
  }

  Worker& leader = *workers_.front();
  Agenda agenda;
  agenda.step = leader.sync().step();
  agenda.distributions = leader.summarizer.take();
  requests_.summaries = false;
  std::vector<double> totals(leader.recorder.totals().size());
  for (const std::string& message : world_.gather(bytes, leader.heartbeat)) {
    std::string_view rest = message;
    const auto wishes = unpack<Wishes>(rest);
    agenda.signal = std::max(agenda.signal, wishes.signal);
    agenda.out_of_time |= wishes.out_of_time;
    agenda.checkpoint |= wishes.checkpoint;
    while (!rest.empty()) {
      agenda.workers.push_back(unpack<WorkerReport>(rest));
      for (double& total : totals) total += unpack<double>(rest);
    }
  }
  agenda.metrics = leader.recorder.means(totals);
  return agenda;
}

Tensors Coordinator::gather_states() {
  Tensors states;
  for (const auto& worker : workers_) worker->persist(Archive::saving_to(states));
  const std::string own = world_.is_root() ? "" : encode_safetensors(Value::table(), states);
  for (const std::string& message : world_.gather(own, workers_.front()->heartbeat)) {
    if (!message.empty()) states.merge(decode_safetensors(message).tensors);
  }
  return states;
}

}  // namespace rltrain
