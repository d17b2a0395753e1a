#pragma once

#include <memory>

#include "rl/normalizer_tally.hpp"
#include "train/collector.hpp"
#include "train/history.hpp"
#include "train/requests.hpp"

namespace rltrain {

/// One thread's environments, networks and learner. Another thread may touch it only while it
/// waits in a meeting.
class Worker {
 public:
  /// `seat` counts within this process, `index` over all ranks.
  Worker(const Plan& plan, SyncGroup& group, std::size_t seat, std::size_t index);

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
  std::optional<NormalizerTally> tally_;
  Collector collector_;
  std::unique_ptr<Learner> learner_;
  std::int64_t steps_ = 0;
};

using Workers = std::vector<std::unique_ptr<Worker>>;

}  // namespace rltrain
