// Turns the code for a single environment into a batch, with a time limit, saving and loading.
#pragma once

#include <vector>

#include "base/bytes.hpp"
#include "env/native.hpp"
#include "simd/kernels.hpp"

namespace rltrain {

struct StepResult {
  double reward;
  bool terminated;
  bool truncated = false;  // For a limit of the task's own, besides `time_limit`.
};

struct SinCos {
  double sine, cosine;
};

template <class Task>
constexpr bool has_goals = requires { &Task::reach; };
template <class Task>
constexpr bool has_angle = requires { &Task::angle; };

/// `Task` holds its constants and provides:
///     using State = ...;                  // trivially copyable; to render, Gymnasium's doubles
///     static constexpr std::size_t time_limit;
///     void declare(Fields&);
///     Spaces spaces() const;
///     State start(Random&) const;
///     StepResult step(State&, std::span<const float> action) const;
///     void observe(const State&, std::span<float> observation) const;
/// A task with goals also provides the following, and succeeds when it terminates:
///     StepResult reach(std::span<const float> achieved, std::span<const float> desired) const;
/// A task may provide the following. Its `step` and `observe` then take that angle's SinCos last,
/// which is computed for all copies at once.
///     static double angle(const State&);
template <class Task>
class TaskBatch final : public NativeEnvironment, Goals {
 public:
  TaskBatch(std::shared_ptr<const Task> task, std::size_t time_limit, std::size_t num_envs)
      : owner_(std::move(task)),
        task_(*owner_),
        time_limit_(time_limit),
        instances_(num_envs),
        successes_(num_envs),
        angles_(num_envs),
        sines_(num_envs),
        cosines_(num_envs) {
    agents_ = single_agent(task_.spaces());
    spaces().validate();
  }

  void reset(std::size_t env_index, Seed seed, const BatchStep& step) override {
    instances_[env_index].random = Random(seed);
    successes_[env_index] = 0;
    start_episode(env_index, step);
  }

  void step(const BatchStep& step) override {
    const std::size_t count = instances_.size();
    for (std::size_t i = 0; i < count; ++i) {
      if (step.active[i] == 0) continue;
      const StepResult result = advance(i, step.actions.row(i));
      step.rewards[i] = result.reward;
      const bool goes_on = !result.truncated && ++instances_[i].elapsed < time_limit_;
      step.dones[i] = result.terminated ? DoneType::terminated
                      : goes_on         ? DoneType::none
                                        : DoneType::truncated;
    }
    turn({0, count});
    for (std::size_t i = 0; i < count; ++i) {
      if (step.active[i] == 0) continue;
      if (step.dones[i] == DoneType::none) {
        observe(i, step.observations.row(i));
      } else {
        successes_[i] = step.dones[i] == DoneType::terminated ? 1 : 0;
        observe(i, step.final_observations.row(i));
        start_episode(i, step);
      }
    }
  }

  Value metrics(std::size_t env_index) override {
    return has_goals<Task> ? Value::table({{success_metric, successes_[env_index]}})
                           : Value::table();
  }

  Goals* goals() override {
    if constexpr (has_goals<Task>) return this;
    return nullptr;
  }

  std::string save(std::size_t env_index) const override {
    std::string state;
    pack(state, instances_[env_index]);
    return state;
  }

  void load(std::size_t env_index, std::string_view state) override {
    if (state.size() != sizeof(Instance))
      throw Failure("the saved state is that of another environment");
    instances_[env_index] = unpack<Instance>(state);
    turn({env_index, 1});
  }

  std::vector<double> render_state(std::size_t env_index) const override {
    std::vector<double> render_state(sizeof(typename Task::State) / sizeof(double));
    const std::string bytes = save(env_index);
    std::string_view rest = bytes;
    unpack_all(rest, std::span(render_state));
    return render_state;
  }

 private:
  /// Checkpoints hold these bytes, and `render_state` reads `state` from their start.
  struct Instance {
    typename Task::State state{};
    std::uint64_t elapsed = 0;
    Random random;
  };

  void compute_rewards(const GoalQuery& query) override {
    if constexpr (has_goals<Task>) {
      for (std::size_t row = 0; row < query.rewards.size(); ++row) {
        const StepResult result = task_.reach(query.achieved.row(row), query.desired.row(row));
        query.rewards[row] = result.reward;
        query.terminated[row] = result.terminated ? 1 : 0;
      }
    }
  }

  void start_episode(std::size_t i, const BatchStep& step) {
    instances_[i].state = task_.start(instances_[i].random);
    instances_[i].elapsed = 0;
    turn({i, 1});
    observe(i, step.observations.row(i));
  }

  /// Brings these copies' sines and cosines up to date.
  void turn(Range copies) {
    if constexpr (has_angle<Task>) {
      for (std::size_t i = copies.offset; i < copies.end(); ++i)
        angles_[i] = Task::angle(instances_[i].state);
      simd::kernels().sin_cos(copies.of(angles_), &sines_[copies.offset], &cosines_[copies.offset]);
    }
  }

  StepResult advance(std::size_t i, std::span<const float> action) {
    if constexpr (has_angle<Task>)
      return task_.step(instances_[i].state, action, {sines_[i], cosines_[i]});
    else
      return task_.step(instances_[i].state, action);
  }

  void observe(std::size_t i, std::span<float> observation) const {
    if constexpr (has_angle<Task>)
      task_.observe(instances_[i].state, observation, {sines_[i], cosines_[i]});
    else
      task_.observe(instances_[i].state, observation);
  }

  std::shared_ptr<const Task> owner_;
  const Task& task_;
  std::size_t time_limit_;
  std::vector<Instance> instances_;
  std::vector<double> successes_;  // In each copy's previous episode.
  std::vector<double> angles_, sines_, cosines_;
};

template <class Task>
class TaskOptionsFor final : public TaskOptions {
 public:
  void declare(Fields& fields) override {
    fields.add("max_episode_steps", time_limit_, "Steps after which an episode is truncated")
        .at_least(1);
    task_.declare(fields);
  }

  std::unique_ptr<NativeEnvironment> create(std::size_t num_envs) const override {
    return std::make_unique<TaskBatch<Task>>(
        std::shared_ptr<const Task>(shared_from_this(), &task_), time_limit_, num_envs);
  }

  EnvMetadata metadata() const override {
    if (!has_goals<Task>) return {};
    return {.metrics = {success_metric}, .logs_metrics = true};
  }

 private:
  Task task_;
  std::size_t time_limit_ = Task::time_limit;
};

/// Writes one value to each element of `observation`.
template <class... Values>
void write_observation(std::span<float> observation, Values... values) {
  std::size_t column = 0;
  ((observation[column++] = static_cast<float>(values)), ...);
}

}  // namespace rltrain
