// Write one task; this batches it, limits its episodes, and saves and loads it.
#pragma once

#include <vector>

#include "base/bytes.hpp"
#include "env/native.hpp"

namespace rltrain {

struct Outcome {
  double reward;
  bool terminated;
};

/// `Task` holds its constants and provides:
///     using State = ...;                  // trivially copyable; for a twin, its doubles in order
///     static constexpr std::size_t time_limit;
///     void declare(Fields&);
///     Spaces spaces() const;
///     State start(Random&) const;
///     Outcome step(State&, std::span<const float> action) const;
///     void observe(const State&, std::span<float> observation) const;
template <class Task>
class TaskBatch final : public NativeEnvironment {
 public:
  TaskBatch(const Task& task, std::size_t time_limit, std::size_t slots)
      : task_(task), spaces_(task.spaces()), time_limit_(time_limit), slots_(slots) {
    spaces_.validate();
  }

  const Spaces& spaces() const override { return spaces_; }

  void reset(std::size_t slot, Seed seed, std::span<float> observation) override {
    slots_[slot].random = Random(seed);
    start_episode(slots_[slot], observation);
  }

  void step(const BatchStep& step) override {
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      if (step.active[i] == 0) continue;
      Slot& slot = slots_[i];
      const Outcome outcome = task_.step(slot.state, step.actions.row(i));
      step.rewards[i] = outcome.reward;
      if (!outcome.terminated && ++slot.elapsed < time_limit_) {
        step.endings[i] = Ending::none;
        task_.observe(slot.state, step.observations.row(i));
      } else {
        step.endings[i] = outcome.terminated ? Ending::terminated : Ending::truncated;
        task_.observe(slot.state, step.final_observations.row(i));
        start_episode(slot, step.observations.row(i));
      }
    }
  }

  std::string save(std::size_t slot) const override {
    std::string state;
    pack(state, slots_[slot]);
    return state;
  }

  void load(std::size_t slot, std::string_view state) override {
    if (state.size() != sizeof(Slot))
      throw Failure("the saved state is that of another environment");
    slots_[slot] = unpack<Slot>(state);
  }

  std::vector<double> pose(std::size_t slot) const override {
    std::vector<double> pose(sizeof(typename Task::State) / sizeof(double));
    const std::string bytes = save(slot);
    std::string_view rest = bytes;
    unpack_all(rest, std::span(pose));
    return pose;
  }

 private:
  /// Checkpoints hold these bytes, and `pose` reads the first of them.
  struct Slot {
    typename Task::State state{};
    std::uint64_t elapsed = 0;
    Random random;
  };

  void start_episode(Slot& slot, std::span<float> observation) {
    slot.state = task_.start(slot.random);
    slot.elapsed = 0;
    task_.observe(slot.state, observation);
  }

  Task task_;
  Spaces spaces_;
  std::size_t time_limit_;
  std::vector<Slot> slots_;
};

template <class Task>
class TaskOptionsFor final : public TaskOptions {
 public:
  void declare(Fields& fields) override {
    fields.add("max_episode_steps", time_limit_, "Steps after which an episode is truncated")
        .at_least(1);
    task_.declare(fields);
  }

  std::unique_ptr<NativeEnvironment> create(std::size_t slots) const override {
    return std::make_unique<TaskBatch<Task>>(task_, time_limit_, slots);
  }

 private:
  Task task_;
  std::size_t time_limit_ = Task::time_limit;
};

/// Writes one value to each element of `observation`.
template <class... Values>
void show(std::span<float> observation, Values... values) {
  std::size_t column = 0;
  ((observation[column++] = static_cast<float>(values)), ...);
}

}  // namespace rltrain
