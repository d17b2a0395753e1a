#pragma once

#include <cmath>

#include "train/collect/experience_source.hpp"
#include "train/setup/plan.hpp"

namespace rltrain {

/// For learning from a dataset alone: there is never new experience, and a step is an update.
class OfflineSource final : public ExperienceSource {
 public:
  /// `worker` counts over all ranks.
  OfflineSource(const Plan& plan, std::size_t worker);

  std::size_t collect(const Round& round) override {
    round.peers->end_rollout();
    return updates_;
  }
  const Rollout& rollout(std::size_t) const override { return empty_; }
  Goals* goals() override { return environment_ ? environment_->goals() : nullptr; }

  void persist(const Archive&) override {}
  double recent_return() const override { return NAN; }

 private:
  Rollout empty_;
  std::size_t updates_;
  std::unique_ptr<Environment> environment_;  // Only to relabel goals.
};

}  // namespace rltrain
