#include "train/collect/threaded_batch.hpp"

#include <cmath>

#include "base/clock.hpp"

namespace rltrain {
namespace {

/// A part that steps faster than this finishes before another thread could wake up.
constexpr double least_threaded_seconds = 3e-6;

class ThreadedBatch final : public Environment {
 public:
  struct Part {
    Range envs;
    std::unique_ptr<Environment> batch;
  };

  ThreadedBatch(ThreadPool& threads, std::vector<Part> parts)
      : threads_(threads), parts_(std::move(parts)) {
    for (const Part& part : parts_) {
      for (std::size_t i = 0; i < part.envs.size; ++i) places_.push_back({*part.batch, i});
    }
    agents_ = first().agents();
  }

  // The results do not depend on the thread, so measured time may decide whether to use threads.
  void step(const BatchStep& step) override {
    const auto step_part = [&](std::size_t index) {
      if (index > 0) return parts_[index].batch->step(step.slice(parts_[index].envs));
      const Clock::time_point start = Clock::now();
      first().step(step.slice(parts_[index].envs));
      seconds_ = std::lerp(seconds_, seconds_between(start, Clock::now()), 0.1);
    };
    if (seconds_ >= least_threaded_seconds) return threads_.run(parts_.size(), step_part);
    for (std::size_t index = 0; index < parts_.size(); ++index) step_part(index);
  }

  void set_progress(Progress progress) override {
    for (const Part& part : parts_) part.batch->set_progress(progress);
  }

  const EpisodeDataset* dataset() const override { return first().dataset(); }
  Goals* goals() override { return first().goals(); }
  bool can_save() const override { return first().can_save(); }

  void reset(std::size_t env_index, Seed seed, const BatchStep& step) override {
    const Part& part = *std::ranges::partition_point(
        parts_, [&](const Part& earlier) { return earlier.envs.end() <= env_index; });
    part.batch->reset(env_index - part.envs.offset, seed, step.slice(part.envs));
  }
  Value metrics(std::size_t env_index) override {
    const auto [batch, index] = places_[env_index];
    return batch.metrics(index);
  }
  void select(std::size_t env_index, const Value& episode) override {
    const auto [batch, index] = places_[env_index];
    batch.select(index, episode);
  }
  Value artifact(std::size_t env_index, EpisodeArtifact kind) override {
    const auto [batch, index] = places_[env_index];
    return batch.artifact(index, kind);
  }
  std::string save(std::size_t env_index) const override {
    const auto [batch, index] = places_[env_index];
    return batch.save(index);
  }
  void load(std::size_t env_index, std::string_view state) override {
    const auto [batch, index] = places_[env_index];
    batch.load(index, state);
  }

 private:
  struct Place {
    Environment& batch;
    std::size_t index;
  };

  Environment& first() const { return *parts_.front().batch; }

  ThreadPool& threads_;
  std::vector<Part> parts_;
  std::vector<Place> places_;  // By copy.
  double seconds_ = 0;         // A moving average of the first part's step time.
};

}  // namespace

std::unique_ptr<Environment> step_on_threads(
    ThreadPool& threads, std::size_t num_envs,
    FunctionRef<std::unique_ptr<Environment>(std::size_t)> create) {
  const std::size_t count = std::min(threads.size(), num_envs);
  if (count <= 1) return create(num_envs);
  std::vector<ThreadedBatch::Part> parts;
  for (std::size_t index = 0; index < count; ++index) {
    const Range envs = Range{0, num_envs}.part(index, count);
    parts.push_back({envs, create(envs.size)});
  }
  return std::make_unique<ThreadedBatch>(threads, std::move(parts));
}

}  // namespace rltrain
