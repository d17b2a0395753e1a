#include "sync/asynchronous.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace rltrain {

class AsynchronousGroup::AsynchronousSync final : public Sync {
 public:
  AsynchronousSync(AsynchronousGroup& group, WorkerContext worker)
      : group_(group),
        model_(group.model_),
        worker_(worker),
        parameters_(model_.parameters),
        targets_(model_.targets),
        normalizers_(model_.normalizers) {
    if (worker.index > 0) momentum_.emplace(model_.optimizer.first_moment());
    for (std::size_t i = 0; i < model_.optimizer.group_count(); ++i)
      read_at_.push_back(model_.optimizer.updates(i));
    was_updated_.resize(read_at_.size());
  }

  void refresh() override {
    round_start_ = step();
    for (std::size_t i = 0; i < read_at_.size(); ++i) {
      // A group that the last round updated was read a moment ago.
      const bool is_fresh = std::exchange(was_updated_[i], 0) != 0;
      if (!is_fresh && read_at_[i] != model_.optimizer.updates(i)) with_model([&] { read(i); });
    }
    if (!targets_.empty() && seen_target_version_ != group_.target_version_)
      with_model([&] { read_targets(); });
  }

  ParameterView parameters() const override { return parameters_.view(version_); }
  const FlatBuffer& parameter_buffer() const override { return parameters_; }
  ParameterView targets() const override {
    require_targets(model_);
    return targets_.view(seen_target_version_);
  }
  const Normalizers& normalizers() const override { return normalizers_; }
  Progress progress() const override { return {round_start_, group_.total_steps_}; }

  bool preempts(double) override { return false; }
  void end_rollout() override {}
  void sum(std::span<double>) override {}

  double apply(std::size_t group, const FlatBuffer& gradient, std::size_t samples) override {
    worker_.heartbeat.beat();
    if (samples == 0) return 0;
    const double norm = std::sqrt(gradient.squared_norm(model_.optimizer.learned(group)));
    const std::int64_t read_at = read_at_[group];
    with_model([&] {
      Optimizer& optimizer = model_.optimizer;
      latest_update_ = optimizer.begin_update(group);
      const Update update{group,      latest_update_, norm,
                          progress(), lr_scale,       momentum_ ? &*momentum_ : nullptr};
      group_.for_each_part(worker_, optimizer.learned(group), [&](Range part) {
        optimizer.step(update, part, gradient, model_.parameters);
      });
      // A buffer's change fits only the values that it came from: a stale change could make a
      // running variance negative. So this worker's buffers replace the shared ones.
      if (const Range buffers = optimizer.buffers(group); buffers.size > 0) {
        optimizer.step(update, buffers, gradient, parameters_);
        model_.parameters.copy(parameters_, buffers);
      }
      read(group, latest_update_);
    });
    was_updated_[group] = 1;
    ++counters.updates;
    counters.staleness += latest_update_ - 1 - read_at;
    return norm;
  }

  std::int64_t latest_update() const override { return latest_update_; }

  void polyak_update(std::size_t group, double tau) override {
    require_targets(model_);
    with_model([&] {
      model_.polyak_update(model_.optimizer.range(group), tau);
      ++group_.target_version_;
      read_targets();
    });
  }

  void copy_parameters(std::span<const ParameterCopy> copies) override {
    with_model([&] {
      model_.copy_parameters(copies);
      for (std::size_t group = 0; group < read_at_.size(); ++group) read(group);
    });
  }

  void merge(std::span<double> increment) override {
    const std::scoped_lock lock(group_.normalizers_mutex_);
    model_.normalizers.merge(increment, normalizers_);
    normalizers_ = model_.normalizers;
  }

  Advance advance(std::int64_t steps, bool wants_sync_point) override {
    return {group_.step_ += steps, wants_sync_point};
  }
  std::int64_t step() const override { return group_.step_; }

 private:
  void with_model(FunctionRef<void()> work) { group_.with_model(worker_, work); }

  void read(std::size_t group) { read(group, model_.optimizer.updates(group)); }
  void read(std::size_t group, std::int64_t updates) {
    read_at_[group] = updates;
    parameters_.copy(model_.parameters, model_.optimizer.range(group));
    ++version_;
  }

  void read_targets() {
    seen_target_version_ = group_.target_version_;
    targets_.copy(model_.targets, targets_.all());
  }

  AsynchronousGroup& group_;
  Model& model_;
  WorkerContext worker_;
  FlatBuffer parameters_, targets_;
  std::optional<FlatBuffer> momentum_;  // Unset for the first worker, which uses the optimizer's.
  std::vector<std::int64_t> read_at_;   // Each group's update count at its last read.
  std::vector<std::uint8_t> was_updated_;  // By this worker, since its last refresh.
  std::uint64_t seen_target_version_ = 0;
  std::int64_t latest_update_ = 0;
  std::uint64_t version_ = 0;
  Normalizers normalizers_;
  std::int64_t round_start_ = 0;
};

AsynchronousGroup::AsynchronousGroup(const SyncContext& context)
    : model_(context.model), total_steps_(context.start.total), step_(context.start.step) {}

std::unique_ptr<Sync> AsynchronousGroup::join(WorkerContext worker) {
  return std::make_unique<AsynchronousSync>(*this, worker);
}

}  // namespace rltrain
