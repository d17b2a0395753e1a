// Turns the code for a single environment into a batch, with a time limit, saving and loading.
#pragma once

#include <vector>

#include "base/bytes.hpp"
#include "env/native.hpp"

namespace rltrain {

struct StepResult {
  double reward;
  bool terminated;
  bool truncated = false;  // For a limit of the task's own, besides `time_limit`.
};

template <class Task>
constexpr bool has_goals = requires { &Task::reach; };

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
template <class Task>
class TaskBatch final : public NativeEnvironment, Goals {
 public:
  TaskBatch(std::shared_ptr<const Task> task, std::size_t time_limit, std::size_t num_envs)
      : owner_(std::move(task)),
        task_(*owner_),
        time_limit_(time_limit),
        instances_(num_envs),
        successes_(num_envs) {
    agents_ = single_agent(task_.spaces());
    spaces().validate();
  }

  void reset(std::size_t env_index, Seed seed, const BatchStep& step) override {
    instances_[env_index].random = Random(seed);
    successes_[env_index] = 0;
    start_episode(instances_[env_index], step.observations.row(env_index));
  }

  void step(const BatchStep& step) override {
    for (std::size_t i = 0; i < instances_.size(); ++i) {
      if (step.active[i] == 0) continue;
      Instance& instance = instances_[i];
      const StepResult result = task_.step(instance.state, step.actions.row(i));
      step.rewards[i] = result.reward;
      if (!result.terminated && !result.truncated && ++instance.elapsed < time_limit_) {
        step.dones[i] = DoneType::none;
        task_.observe(instance.state, step.observations.row(i));
      } else {
        step.dones[i] = result.terminated ? DoneType::terminated : DoneType::truncated;
        successes_[i] = result.terminated ? 1 : 0;
        task_.observe(instance.state, step.final_observations.row(i));
        start_episode(instance, step.observations.row(i));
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

  void start_episode(Instance& instance, std::span<float> observation) {
    instance.state = task_.start(instance.random);
    instance.elapsed = 0;
    task_.observe(instance.state, observation);
  }

  std::shared_ptr<const Task> owner_;
  const Task& task_;
  std::size_t time_limit_;
  std::vector<Instance> instances_;
  std::vector<double> successes_;  // In each copy's previous episode.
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
