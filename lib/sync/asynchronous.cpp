#include "sync/asynchronous.hpp"

#include <algorithm>
#include <cmath>

namespace rltrain {

class AsynchronousGroup::Member final : public Sync {
 public:
  Member(AsynchronousGroup& group, Seat seat)
      : group_(group), model_(group.model_), seat_(seat), normalizers_(model_.normalizers) {
    copy_.parameters = model_.parameters;
    for (std::size_t i = 0; i < model_.optimizer.group_count(); ++i)
      copy_.updates.push_back(model_.optimizer.updates(i));
  }

  void refresh() override {
    round_start_ = step();
    for (std::size_t i = 0; i < copy_.updates.size(); ++i) {
      if (copy_.updates[i] == model_.optimizer.updates(i)) continue;
      group_.read(seat_, i, copy_);
      ++version_;
    }
  }

  ParameterView parameters() const override { return {copy_.parameters, version_}; }
  const Normalizers& normalizers() const override { return normalizers_; }
  Progress progress() const override { return {round_start_, group_.total_steps_}; }

  bool preempts(double) override { return false; }
  void end_rollout() override {}
  void sum(std::span<double>) override {}

  double apply(std::size_t group, std::span<const float> gradient, std::size_t samples) override {
    seat_.heartbeat.beat();
    if (samples == 0) return 0;
    const auto part = model_.optimizer.range(group).of(gradient);
    const double norm = std::sqrt(double{simd::kernels().dot(part, part.data())});
    const std::int64_t read_at = copy_.updates[group];
    const std::int64_t count = group_.deliver(seat_, {group, gradient, norm, progress()}, copy_);
    ++version_;
    ++counters.updates;
    counters.staleness += count - 1 - read_at;
    return norm;
  }

  void merge(std::span<double> increment) override {
    const std::scoped_lock lock(group_.normalizers_mutex_);
    model_.normalizers.absorb(increment, normalizers_);
    normalizers_ = model_.normalizers;
  }

  Advance advance(std::int64_t steps, bool wants_to_meet) override {
    return {group_.step_ += steps, wants_to_meet};
  }
  std::int64_t step() const override { return group_.step_; }

 private:
  AsynchronousGroup& group_;
  Model& model_;
  Seat seat_;
  Copy copy_;
  std::uint64_t version_ = 0;
  Normalizers normalizers_;
  std::int64_t round_start_ = 0;
};

AsynchronousGroup::AsynchronousGroup(const SyncContext& context)
    : model_(context.model), total_steps_(context.start.total), step_(context.start.step) {}

std::unique_ptr<Sync> AsynchronousGroup::join(Seat seat) {
  return std::make_unique<Member>(*this, seat);
}

void AsynchronousGroup::read_shared(std::size_t group, Copy& copy) const {
  const Range range = model_.optimizer.range(group);
  copy.updates[group] = model_.optimizer.updates(group);
  std::ranges::copy(range.of(model_.parameters), range.of(copy.parameters).begin());
}

std::int64_t AsynchronousGroup::step_shared(const Delivery& delivery) {
  Optimizer& optimizer = model_.optimizer;
  const std::int64_t count = optimizer.begin_update(delivery.group);
  optimizer.step({delivery.group, count, delivery.gradient_norm, delivery.progress},
                 optimizer.range(delivery.group), delivery.gradient, model_.parameters);
  return count;
}

}  // namespace rltrain
