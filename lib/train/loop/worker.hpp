#pragma once

#include <deque>

#include "train/loop/policy_learner.hpp"
#include "train/loop/requests.hpp"
#include "train/loop/run_stats.hpp"
#include "train/setup/model.hpp"

namespace rltrain {

/// One thread's experience source, and a learner for each policy. Another thread may touch it only
/// while it waits at a sync point.
class Worker {
 public:
  /// `groups` has one SyncGroup for each policy. `local_index` counts within this process, and
  /// `index` over all ranks.
  Worker(const Plan& plan, Models& models, std::span<const std::unique_ptr<SyncGroup>> groups,
         std::size_t local_index, std::size_t index, const SourceFactory& make_source);

  /// Takes the next experience from the source, and learns from it.
  Sync::Advance run_round(Requests& requests);

  /// Saves or loads the tensors "workers.<index>.*". A worker that the checkpoint lacks starts
  /// anew.
  void persist(const Archive& checkpoint);

  WorkerStats stats() const;
  std::size_t index() const { return index_; }
  ExperienceSource& source() const { return *source_; }
  /// As `Sync::step`.
  std::int64_t run_steps() const { return learners_.front().sync().step(); }
  /// As `Summarizer::take`, for all policies.
  std::vector<NamedHistogram> take_histograms();

  Heartbeat heartbeat;
  PhaseClock clock;
  Recorder recorder;

 private:
  std::size_t index_;
  ThreadPool threads_;
  std::unique_ptr<ExperienceSource> source_;
  std::deque<PolicyLearner> learners_;
  std::vector<LivePolicy> live_;
  std::int64_t steps_ = 0;
};

/// Whether a checkpoint's tensor belongs to the state of one of these workers. False for a tensor
/// that every worker may need.
bool is_state_of(std::string_view tensor, Range workers);

using Workers = std::vector<std::unique_ptr<Worker>>;

}  // namespace rltrain
