#include "sync/asynchronous.hpp"

#include <algorithm>
#include <cmath>

namespace rltrain {

class AsynchronousGroup::Member final : public Sync {
 public:
  Member(AsynchronousGroup& group, Seat seat)
      : group_(group),
        model_(group.model_),
        seat_(seat),
        parameters_(model_.parameters),
        targets_(model_.targets),
        normalizers_(model_.normalizers) {
    for (std::size_t i = 0; i < model_.optimizer.group_count(); ++i)
      read_at_.push_back(model_.optimizer.updates(i));
  }

  void refresh() override {
    round_start_ = step();
    for (std::size_t i = 0; i < read_at_.size(); ++i) {
      if (read_at_[i] != model_.optimizer.updates(i)) guard([&] { read(i); });
    }
    if (!targets_.empty() && blends_seen_ != group_.blends_) guard([&] { read_targets(); });
  }

  ParameterView parameters() const override { return {parameters_, version_}; }
  ParameterView targets() const override { return {targets_, blends_seen_}; }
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
    const std::int64_t read_at = read_at_[group];
    guard([&] {
      Optimizer& optimizer = model_.optimizer;
      latest_update_ = optimizer.begin_update(group);
      optimizer.step({group, latest_update_, norm, progress()}, optimizer.range(group), gradient,
                     model_.parameters);
      read(group);
    });
    ++counters.updates;
    counters.staleness += latest_update_ - 1 - read_at;
    return norm;
  }

  std::int64_t latest_update() const override { return latest_update_; }

  void blend(std::size_t group, double share) override {
    guard([&] {
      model_.blend(model_.optimizer.range(group), share);
      ++group_.blends_;
      read_targets();
    });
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
  template <class Work>
  void guard(const Work& work) {
    group_.guard(seat_, Access(work));
  }

  void read(std::size_t group) {
    const Range range = model_.optimizer.range(group);
    read_at_[group] = model_.optimizer.updates(group);
    std::ranges::copy(range.of(model_.parameters), range.of(parameters_).begin());
    ++version_;
  }

  void read_targets() {
    blends_seen_ = group_.blends_;
    std::ranges::copy(model_.targets, targets_.begin());
  }

  AsynchronousGroup& group_;
  Model& model_;
  Seat seat_;
  Floats parameters_, targets_;
  std::vector<std::int64_t> read_at_;  // Each group's updates, when it was read.
  std::uint64_t blends_seen_ = 0;
  std::int64_t latest_update_ = 0;
  std::uint64_t version_ = 0;
  Normalizers normalizers_;
  std::int64_t round_start_ = 0;
};

AsynchronousGroup::AsynchronousGroup(const SyncContext& context)
    : model_(context.model), total_steps_(context.start.total), step_(context.start.step) {}

std::unique_ptr<Sync> AsynchronousGroup::join(Seat seat) {
  return std::make_unique<Member>(*this, seat);
}

}  // namespace rltrain
