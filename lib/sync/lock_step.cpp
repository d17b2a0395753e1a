// Synchronous data-parallel updates. Each thread reduces and steps one shard of the shared model,
// so its work does not grow with the number of threads. Only the first thread takes part in the
// all-reduce between ranks. Sums run in worker order, so a run repeats bit for bit.
#include "sync/lock_step.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "sync/barrier.hpp"
#include "sync/options.hpp"
#include "sync/preemption.hpp"

namespace rltrain {
namespace {

class LockStepOptions : public SyncOptions {
 public:
  void declare_keys(Fields& fields) final {
    SyncOptions::declare_keys(fields);
    fields
        .add("preempt", preempt.workers_done,
             "DD-PPO's pre-emption: rollouts end early once this fraction of workers is done; 1: "
             "never")
        .above(0)
        .at_most(1);
    fields
        .add("preempt_min", preempt.min_share,
             "The fraction of its rollout that a worker collects before it can be pre-empted")
        .at_least(0)
        .at_most(1);
  }

  std::unique_ptr<SyncGroup> create(const SyncContext& context) const final;
  bool is_lock_step() const final { return true; }
  bool repeats(std::size_t ranks) const final {
    return preempt.workers_done == 1 || SyncOptions::repeats(ranks);
  }

  Names warnings(std::size_t ranks) const final {
    const auto all = static_cast<std::int64_t>(workers * ranks);
    if (preempt.workers_done == 1 || all == 1 || preempt.quorum(all) < all) return {};
    return {"sync.preempt has no effect: that share of " + std::to_string(all) +
            " workers is all of them"};
  }

  PreemptOptions preempt;
};

class AllreduceOptions final : public LockStepOptions {
 public:
  bool spans_ranks() const override { return true; }
};

/// One worker's inputs to a reduction. They are written before a barrier and read after it.
struct alignas(cache_line) Contribution {
  const FlatBuffer* gradient = nullptr;
  std::size_t samples = 0;
  double squared_norm = 0;
  /// Double-buffered, so that a worker can write the next sum's terms while its peers still read
  /// the previous terms.
  std::array<std::vector<double>, 2> terms;
};

struct SharedState {
  SharedState(const SyncContext& context, std::size_t workers, PreemptOptions preempt)
      : model(context.model),
        communicator(context.communicator),
        start(context.start),
        contributions(workers),
        reduced(model.parameters.host.size() + 1, model.parameters.placement(), Content::gradients),
        barrier(workers),
        preemption(preempt, workers, communicator) {}

  Model& model;
  Communicator& communicator;
  Progress start;
  std::vector<Contribution> contributions;
  FlatBuffer reduced;  // One float longer than the parameters, for a sample count.
  std::vector<double> rank_sum;
  Barrier barrier;
  Preemption preemption;
};

class LockStepSync final : public Sync {
 public:
  LockStepSync(SharedState& shared, WorkerContext worker)
      : shared_(shared),
        model_(shared.model),
        worker_(worker),
        contribution_(shared.contributions[worker.index]),
        progress_(shared.start),
        normalizers_(model_.normalizers) {
    for (std::size_t group = 0; group < model_.optimizer.group_count(); ++group)
      group_versions_.push_back({model_.optimizer.range(group)});
  }

  // The parameters change only while every worker is inside the same call, so they need no copy.
  void refresh() override {}
  ParameterView parameters() const override {
    return {model_.parameters.host, version_, group_versions_, model_.parameters.on_device()};
  }
  const FlatBuffer& parameter_buffer() const override { return model_.parameters; }
  ParameterView targets() const override {
    require_targets(model_);
    return model_.targets.view(target_version_);
  }
  const Normalizers& normalizers() const override { return normalizers_; }
  Progress progress() const override { return progress_; }
  std::int64_t step() const override { return progress_.step; }

  bool preempts(double share_done) override {
    return shared_.preemption.is_due(round_, share_done);
  }

  void end_rollout() override {
    shared_.preemption.end_rollout();
    ++round_;
  }

  double apply(std::size_t group, const FlatBuffer& local_gradient, std::size_t samples) override {
    worker_.heartbeat.beat();
    Optimizer& optimizer = model_.optimizer;
    const Range shard = shard_of(optimizer.range(group));
    if (has_peers()) samples = reduce(optimizer.range(group), local_gradient, samples);
    const FlatBuffer& gradient = has_peers() ? shared_.reduced : local_gradient;
    if (samples == 0) {
      wait_for_peers();  // They may still be reading this worker's contribution.
      return 0;
    }
    contribution_.squared_norm = gradient.squared_norm(optimizer.learned(group).intersect(shard));
    if (is_first_thread()) optimizer.begin_update(group);
    wait_for_peers();
    double squared_norm = 0;
    for (const Contribution& contribution : shared_.contributions)
      squared_norm += contribution.squared_norm;
    const Update update{group, optimizer.updates(group), std::sqrt(squared_norm), progress_,
                        lr_scale};
    worker_.threads.for_each_shard(
        shard, [&](Range part) { optimizer.step(update, part, gradient, model_.parameters); });
    wait_for_peers();
    group_versions_[group].version = ++version_;
    ++counters.updates;
    latest_update_ = update.count;
    return update.gradient_norm;
  }

  std::int64_t latest_update() const override { return latest_update_; }

  void polyak_update(std::size_t group, double tau) override {
    require_targets(model_);
    wait_for_peers();
    worker_.threads.for_each_shard(shard_of(model_.optimizer.range(group)),
                                   [&](Range part) { model_.polyak_update(part, tau); });
    wait_for_peers();
    ++target_version_;
  }

  void copy_parameters(std::span<const ParameterCopy> copies) override {
    wait_for_peers();
    if (is_first_thread()) model_.copy_parameters(copies);
    wait_for_peers();
    ++version_;
    for (ParameterView::GroupVersion& group : group_versions_) group.version = version_;
  }

  void sum(std::span<double> values) override {
    if (!has_peers()) return;
    buffer_ = 1 - buffer_;
    contribution_.terms[buffer_].assign(values.begin(), values.end());
    wait_for_peers();
    std::ranges::fill(values, 0.0);
    for (const Contribution& contribution : shared_.contributions) {
      check_equal(contribution.terms[buffer_].size(), values.size());
      for (std::size_t i = 0; i < values.size(); ++i) values[i] += contribution.terms[buffer_][i];
    }
    if (shared_.communicator.size() == 1) return;
    if (is_first_thread()) {
      shared_.rank_sum.assign(values.begin(), values.end());
      sum_over_ranks(std::span(shared_.rank_sum));
    }
    wait_for_peers();
    std::ranges::copy(shared_.rank_sum, values.begin());
  }

  void merge(std::span<double> increment) override {
    sum(increment);
    normalizers_.merge(increment, normalizers_);
    if (is_first_thread()) model_.normalizers = normalizers_;
  }

  Advance advance(std::int64_t steps, bool wants_sync_point) override {
    std::array totals{static_cast<double>(steps), wants_sync_point ? 1.0 : 0.0};
    sum(totals);
    progress_.step += static_cast<std::int64_t>(totals[0]);
    return {progress_.step, totals[1] > 0};
  }

 private:
  bool is_first_thread() const { return worker_.index == 0; }
  bool has_peers() const {
    return shared_.contributions.size() > 1 || shared_.communicator.size() > 1;
  }

  /// This thread's part of `range`, in whole cache lines.
  Range shard_of(Range range) const {
    return range.shard(worker_.index, shared_.contributions.size());
  }

  /// Writes the mean gradient over all workers' samples into this thread's shard of `reduced`.
  /// Returns the total number of samples.
  std::size_t reduce(Range range, const FlatBuffer& gradient, std::size_t samples) {
    contribution_.gradient = &gradient;
    contribution_.samples = samples;
    wait_for_peers();
    const Range shard = shard_of(range);
    FlatBuffer& sum = shared_.reduced;
    sum.clear(shard);
    float total = 0;
    for (const Contribution& contribution : shared_.contributions) {
      if (contribution.samples == 0) continue;
      sum.add_scaled(static_cast<float>(contribution.samples), *contribution.gradient, shard);
      total += static_cast<float>(contribution.samples);
    }
    if (shared_.communicator.size() > 1) {
      const std::span<float> message = Range{range.offset, range.size + 1}.of(sum.host);
      sum.download(shard);
      if (is_first_thread()) message.back() = total;
      wait_for_peers();
      if (is_first_thread()) sum_over_ranks(message);
      wait_for_peers();
      total = message.back();
      sum.upload(shard);
    }
    if (total > 0) sum.scale(1 / total, shard);
    return static_cast<std::size_t>(total);
  }

  void wait_for_peers() {
    if (shared_.contributions.size() == 1) return;
    const ScopedPhase waiting(worker_.clock, Phase::sync);
    shared_.barrier.arrive_and_wait(worker_.heartbeat);
  }

  template <class T>
  void sum_over_ranks(std::span<T> values) {
    const ScopedPhase waiting(worker_.clock, Phase::sync);
    shared_.communicator.sum(values, worker_.heartbeat);
  }

  SharedState& shared_;
  Model& model_;
  WorkerContext worker_;
  Contribution& contribution_;
  Progress progress_;
  Normalizers normalizers_;
  std::uint64_t version_ = 0;
  std::vector<ParameterView::GroupVersion> group_versions_;
  std::uint64_t target_version_ = 0;
  std::int64_t latest_update_ = 0;
  std::int64_t round_ = 0;
  std::size_t buffer_ = 0;
};

class LockStep final : public SyncGroup {
 public:
  LockStep(const SyncContext& context, std::size_t workers, PreemptOptions preempt)
      : shared_(context, workers, preempt) {}

  std::unique_ptr<Sync> join(WorkerContext worker) override {
    return std::make_unique<LockStepSync>(shared_, worker);
  }

 private:
  SharedState shared_;
};

std::unique_ptr<SyncGroup> LockStepOptions::create(const SyncContext& context) const {
  return std::make_unique<LockStep>(context, workers, preempt);
}

}  // namespace

std::unique_ptr<SyncGroup> make_single_learner(const SyncContext& context) {
  return std::make_unique<LockStep>(context, 1, PreemptOptions());
}

Kind barrier_kind() {
  return kind_of<LockStepOptions>("barrier", "Workers average their gradients and step together");
}

Kind allreduce_kind() {
  return kind_of<AllreduceOptions>(
      "allreduce", "Like barrier, with an all-reduce over the ranks of mpiexec or srun");
}

}  // namespace rltrain
