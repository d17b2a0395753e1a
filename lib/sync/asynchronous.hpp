// Strategies in which each worker steps the shared parameters on its own, and works on a copy.
#pragma once

#include <mutex>
#include <vector>

#include "sync/options.hpp"

namespace rltrain {

/// The strategies differ only in how they guard the shared parameters and moments.
class AsynchronousGroup : public SyncGroup {
 public:
  /// A worker's own parameters.
  struct Copy {
    Floats parameters;
    std::vector<std::int64_t> updates;  // Of each group, when it was read.
  };

  struct Delivery {
    std::size_t group;
    std::span<const float> gradient;
    double gradient_norm;
    Progress progress;
  };

  explicit AsynchronousGroup(const SyncContext& context);
  std::unique_ptr<Sync> join(Seat seat) final;

 protected:
  // Unguarded: for the two below to call.
  void read_shared(std::size_t group, Copy& copy) const;
  std::int64_t step_shared(const Delivery& delivery);

 private:
  class Member;

  virtual void read(const Seat& seat, std::size_t group, Copy& copy) = 0;
  /// Steps the shared parameters, reads them back, and returns the update's number.
  virtual std::int64_t deliver(const Seat& seat, const Delivery& delivery, Copy& copy) = 0;

  Model& model_;
  std::int64_t total_steps_;
  std::mutex normalizers_mutex_;
  alignas(cache_line) std::atomic<std::int64_t> step_;
};

}  // namespace rltrain
