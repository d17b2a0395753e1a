#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <vector>

#include "device/flat_buffer.hpp"
#include "optim/options.hpp"

namespace rltrain {

/// One optimizer step of one group.
struct Update {
  std::size_t group;
  std::int64_t count;    // From `Optimizer::begin_update`.
  double gradient_norm;  // Over the whole group, before clipping.
  Progress progress;
  double lr_scale = 1;
  /// If set, it is used in place of the optimizer's own first moment.
  FlatBuffer* first_moment = nullptr;
};

/// The moments and step counts of every parameter group. It takes no lock: the sync strategy
/// decides which thread calls it, and when.
class Optimizer {
 public:
  /// `options` has an entry for each of the layout's groups.
  Optimizer(const ParameterLayout& layout,
            const std::vector<std::shared_ptr<const OptimizerOptions>>& options,
            const Placement& placement = {});

  std::size_t group_count() const { return groups_.size(); }
  Range range(std::size_t group) const { return groups_[group].range; }
  /// The group without its buffers, which come last. A gradient's norm is taken over this.
  Range learned(std::size_t group) const { return groups_[group].learned; }
  Range buffers(std::size_t group) const {
    return {learned(group).end(), range(group).size - learned(group).size};
  }
  /// Atomically counts one more update of the group, and returns the count. The first is 1.
  std::int64_t begin_update(std::size_t group) { return ++groups_[group].count; }
  std::int64_t updates(std::size_t group) const { return groups_[group].count; }
  /// Empty if no group has one.
  const FlatBuffer& first_moment() const { return first_moment_; }

  /// Clips the gradient and updates `part` of the group. If the gradient is not finite, throws
  /// Failure and changes nothing. A parameter that is stepped whole belongs to the part that holds
  /// its first element.
  void step(const Update& update, Range part, const FlatBuffer& gradient, FlatBuffer& parameters);

  void persist(const Archive& archive);

 private:
  /// One parameter that is stepped whole, or else adjacent parameters with the same `lr_scale`.
  struct Segment {
    Range range;
    double lr_scale;
    const Parameter* whole;

    /// What a step of `part` updates.
    Range share_of(Range part) const;
  };

  struct Group {
    std::string name;
    Range range, learned;
    std::shared_ptr<const OptimizerOptions> options;
    std::vector<Segment> segments;
    alignas(cache_line) std::atomic<std::int64_t> count = 0;
  };

  const ParameterLayout& layout_;
  std::deque<Group> groups_;
  FlatBuffer first_moment_, second_moment_;  // Empty if no group has that moment.
};

}  // namespace rltrain
