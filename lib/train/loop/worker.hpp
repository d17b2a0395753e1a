#pragma once

#include <memory>

#include "rl/normalizer_accumulator.hpp"
#include "train/loop/collector.hpp"
#include "train/loop/requests.hpp"
#include "train/loop/run_stats.hpp"

namespace rltrain {

/// One thread's environments, networks and learner. Another thread may touch it only while it
/// waits in a sync point.
class Worker {
 public:
  /// `local_index` counts within this process, `index` over all ranks.
  Worker(const Plan& plan, SyncGroup& group, std::size_t local_index, std::size_t index);

  /// Collects, then learns.
  Sync::Advance run_round(Requests& requests);

  /// Under "workers.<index>". A worker that the checkpoint lacks stays as new.
  void persist(const Archive& checkpoint);
  WorkerReport report() const;

  std::size_t index() const { return index_; }
  bool resumes_episodes() const { return collector_.resumes_episodes(); }
  Sync& sync() { return *sync_; }
  double recent_return() const { return collector_.recent_return(); }

  Heartbeat heartbeat;
  PhaseClock clock;
  Recorder recorder;
  Summarizer summarizer;

 private:
  std::size_t index_;
  std::unique_ptr<Sync> sync_;
  Preprocessor preprocessor_;
  std::optional<NormalizerAccumulator> accumulator_;
  Collector collector_;
  std::unique_ptr<Learner> learner_;
  std::int64_t steps_ = 0;
};

using Workers = std::vector<std::unique_ptr<Worker>>;

}  // namespace rltrain
