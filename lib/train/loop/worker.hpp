#pragma once

#include "rl/normalizer_accumulator.hpp"
#include "train/loop/experience_source.hpp"
#include "train/loop/requests.hpp"
#include "train/loop/run_stats.hpp"
#include "train/setup/plan.hpp"

namespace rltrain {

/// One thread's experience source, replay and learner. Another thread may touch it only while it
/// waits at a sync point.
class Worker {
 public:
  /// `local_index` counts within this process, and `index` over all ranks.
  Worker(const Plan& plan, SyncGroup& group, std::size_t local_index, std::size_t index,
         const SourceFactory& make_source);

  /// Takes the next experience from the source, and learns from it.
  Sync::Advance run_round(Requests& requests);

  /// Saves or loads the tensors "workers.<index>.*". A worker that the checkpoint lacks starts
  /// anew.
  void persist(const Archive& checkpoint);

  WorkerStats stats() const;
  std::size_t index() const { return index_; }
  const ExperienceSource& source() const { return *source_; }
  Sync& sync() { return *sync_; }

  Heartbeat heartbeat;
  PhaseClock clock;
  Recorder recorder;
  Summarizer summarizer;

 private:
  std::size_t index_;
  ThreadPool threads_;
  std::unique_ptr<Sync> sync_;
  Preprocessor preprocessor_;
  std::optional<NormalizerAccumulator> accumulator_;  // Unset if no normaliser is learning.
  std::unique_ptr<ExperienceSource> source_;
  std::unique_ptr<Replay> replay_;  // Null for an on-policy algorithm.
  std::unique_ptr<Learner> learner_;
  const Dataset* data_;  // Null without [data].
  std::int64_t steps_ = 0;
};

/// Whether a checkpoint's tensor is part of the state of one of these workers. What every worker
/// may need is not.
bool is_state_of(std::string_view tensor, Range workers);

using Workers = std::vector<std::unique_ptr<Worker>>;

}  // namespace rltrain
