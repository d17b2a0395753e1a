// DD-PPO's remedy for stragglers (Wijmans et al., 2020): once enough workers have their rollouts,
// the rest end theirs early.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>

#include "sync/communicator.hpp"

namespace rltrain {

struct PreemptOptions {
  double workers_done = 1;
  double min_share = 0.25;

  std::int64_t quorum(std::int64_t workers) const {
    return std::max<std::int64_t>(
        std::llround(std::ceil(workers_done * static_cast<double>(workers) - 1e-9)), 1);
  }
};

/// Counts finished rollouts over the whole run. Every worker finishes one rollout a round, so count
/// - round × workers are done in this round. A late message only delays a pre-emption.
class Preemption {
 public:
  Preemption(PreemptOptions options, std::size_t local_workers, Communicator& communicator)
      : communicator_(communicator),
        workers_(static_cast<std::int64_t>(local_workers * communicator.size())),
        quorum_(options.quorum(workers_)),
        min_share_(options.min_share) {}

  /// `round` counts from 0.
  bool is_due(std::int64_t round, double share_done) {
    return is_possible() && share_done >= min_share_ &&
           ended_ + communicator_.rollouts_elsewhere() - round * workers_ >= quorum_;
  }

  void end_rollout() {
    if (!is_possible()) return;
    ++ended_;
    communicator_.announce_rollout();
  }

 private:
  bool is_possible() const { return quorum_ < workers_; }

  Communicator& communicator_;
  std::int64_t workers_;
  std::int64_t quorum_;
  double min_share_;
  alignas(cache_line) std::atomic<std::int64_t> ended_ = 0;
};

}  // namespace rltrain
