#include "train/loop/worker.hpp"

#include <algorithm>
#include <charconv>

namespace rltrain {
namespace {

constexpr std::string_view first_workers_time = "workers.0.time";

}  // namespace

Worker::Worker(const Plan& plan, Models& models, std::span<const std::unique_ptr<SyncGroup>> groups,
               std::size_t local_index, std::size_t index, const SourceFactory& make_source)
    : index_(index), threads_(plan.config.run.thread_count()) {
  const WorkerContext context{local_index, heartbeat, clock, threads_};
  source_ = make_source(context, recorder);
  for (std::size_t i = 0; i < plan.policies.size(); ++i) {
    learners_.emplace_back(plan, plan.policies[i], models[i], *groups[i], index, context, recorder,
                           source_->goals());
  }
}

Sync::Advance Worker::run_round(Requests& requests) {
  live_.clear();
  for (PolicyLearner& learner : learners_) {
    learner.start_round();
    live_.push_back(learner.live());
  }
  Sync& sync = learners_.front().sync();
  const auto steps = static_cast<std::int64_t>(source_->collect({live_, sync.progress(), &sync}));
  steps_ += steps;

  clock.enter(Phase::train);
  for (std::size_t i = 0; i < learners_.size(); ++i) learners_[i].learn(source_->rollout(i));
  clock.enter(Phase::other);

  // Every policy counts all steps, so that their schedules agree.
  Sync::Advance advance{};
  for (PolicyLearner& learner : learners_) {
    if (learner.summarizer.is_full()) requests.summaries = true;
    advance = learner.end_round(steps, requests.any());
  }
  return advance;
}

std::vector<NamedHistogram> Worker::take_histograms() {
  std::vector<NamedHistogram> histograms;
  for (PolicyLearner& learner : learners_)
    std::ranges::move(learner.summarizer.take(), std::back_inserter(histograms));
  std::ranges::stable_sort(histograms, {}, &NamedHistogram::step);
  return histograms;
}

void Worker::persist(const Archive& checkpoint) {
  const Archive archive = checkpoint.within("workers").within(std::to_string(index_));
  if (archive.is_loading() && !archive.contains("steps")) {
    // A new worker's phases must still add up to the run's time.
    PhaseTimes earlier;
    checkpoint.array(first_workers_time, earlier.seconds);
    clock.times[Phase::other] = earlier.total();
    return;
  }
  archive.scalar("steps", steps_);
  archive.array("time", clock.times.seconds);
  recorder.persist(archive);
  source_->persist(archive);
  for (PolicyLearner& learner : learners_) learner.persist(archive);
}

WorkerStats Worker::stats() const {
  WorkerStats stats{.steps = steps_, .preempted = source_->preemptions(), .time = clock.times};
  for (const PolicyLearner& learner : learners_) {
    stats.updates += learner.sync().counters.updates;
    stats.staleness += learner.sync().counters.staleness;
    stats.summaries += learner.summarizer.count();
  }
  return stats;
}

bool is_state_of(std::string_view tensor, Range workers) {
  constexpr std::string_view prefix = "workers.";
  if (!tensor.starts_with(prefix) || tensor == first_workers_time) return false;
  std::size_t index = 0;
  std::from_chars(tensor.data() + prefix.size(), tensor.data() + tensor.size(), index);
  return workers.contains(index);
}

}  // namespace rltrain
