#include "env/native.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/key_error.hpp"
#include "env/gymnasium/renderer.hpp"
#include "env/separate_tasks.hpp"

namespace rltrain {

// Each factory is defined in its task's file. A task with a renderer has the spaces, rewards and
// termination rules of Gymnasium's task of the same id.
using MakeTask = std::unique_ptr<TaskOptions>();
MakeTask cart_pole, acrobot, mountain_car, continuous_mountain_car, pendulum, catch_balls, bit_flip,
    tic_tac_toe, connect_four, follow_instructions, describe_paths, half_cheetah, hopper, walker,
    ant, humanoid, swimmer, inverted_pendulum, own_body;

const std::vector<NativeTask>& native_tasks() {
  constexpr bool has_renderer = true;
  static const std::vector<NativeTask> tasks{
      {"CartPole-v1", "Balance a pole by pushing its cart left or right", cart_pole, has_renderer},
      {"Acrobot-v1", "Swing a two-link arm above its pivot, with a motor at the elbow", acrobot,
       has_renderer},
      {"MountainCar-v0", "Rock a weak car out of a valley", mountain_car, has_renderer},
      {"MountainCarContinuous-v0",
       "Rock a weak car out of a valley, with a throttle that costs reward",
       continuous_mountain_car, has_renderer},
      {"Pendulum-v1", "Swing a pendulum up and hold it there, with little torque", pendulum,
       has_renderer},
      {"Catch-v0", "From pixels: move a paddle under falling balls", catch_balls},
      {"BitFlip-v0", "With goals: flip one bit a step, until all match", bit_flip},
      {"TicTacToe-v0", "Two players: three marks in a line", tic_tac_toe},
      {"ConnectFour-v0", "Two players: drop pieces into columns, for four in a line", connect_four},
      {"Navigation-v0", "Follow a written instruction through a building", follow_instructions},
      {"Speaker-v0", "Describe a path through a building, word by word", describe_paths},
      {"HalfCheetah-v5", "MuJoCo: run, on two legs in a plane", half_cheetah, has_renderer},
      {"Hopper-v5", "MuJoCo: hop forward on one leg", hopper, has_renderer},
      {"Walker2d-v5", "MuJoCo: walk upright in a plane", walker, has_renderer},
      {"Ant-v5", "MuJoCo: walk on four legs", ant, has_renderer},
      {"Humanoid-v5", "MuJoCo: walk upright", humanoid, has_renderer},
      {"Swimmer-v5", "MuJoCo: swim with three links", swimmer, has_renderer},
      {"InvertedPendulum-v5", "MuJoCo: balance a pole on a cart", inverted_pendulum, has_renderer},
      {"Mujoco-v0", "MuJoCo: your own body, observation and rewards", own_body, has_renderer},
  };
  return tasks;
}

namespace {

const NativeTask& find_task(const Setting& setting, const Names& ids) try {
  return native_tasks()[decode_choice(setting, ids)];
} catch (KeyError& error) {
  error.hint += "; for any other, set kind = \"gymnasium\" or \"pettingzoo\"";
  throw;
}

}  // namespace

std::unique_ptr<NativeEnvironment> NativeOptions::create_native(const EnvRequest& request) const {
  const VariedConstants constants = constants_for(request);
  if (constants.empty()) return task_->create(request.num_envs);
  const Value values = drop_unset(write_options(*task_));
  const auto copy_options = [&] {
    std::shared_ptr<TaskOptions> copy =
        std::ranges::find(native_tasks(), id, &NativeTask::id)->make();
    read_options(*copy, values, "env.options");
    return copy;
  };
  return separate_tasks(copy_options, request.num_envs, constants);
}

std::unique_ptr<Environment> NativeOptions::create_bare(const EnvRequest& request) const {
  if (!request.video_format) return create_native(request);
  if (!std::ranges::find(native_tasks(), id, &NativeTask::id)->has_renderer) refuse_video();
  Value constants = Value::table();
  for (const auto& [name, value] : flatten(write_options(*task_))) {
    if (value.is_number()) constants.set(name, value);
  }
  for (const VariedConstant& varied : constants_for({}))
    constants.set(varied.name, varied.range.from);
  return record_with_renderer(create_native(request), task_->renderer_id().value_or(id),
                              task_->renderer_arguments(), constants, request);
}

void NativeOptions::declare_source(Fields& fields) {
  Names ids;
  for (const NativeTask& task : native_tasks()) ids.push_back(task.id);
  const auto choose_task = [this, ids](const Setting& setting) {
    const NativeTask& task = find_task(setting, ids);
    id = task.id;
    task_ = task.make();
  };
  fields.add({.key = "id",
              .type = "one of " + join(ids),
              .help = "The task",
              .read = choose_task,
              .write = [this] { return task_ ? Value(id) : Value(); },
              .is_required = true});
  fields.add(
      {.key = "options",
       .type = "table",
       .help = "The task's own constants",
       .read = [this](const Setting& setting) { read_options(*task_, setting.value, setting.key); },
       .write = [this] { return task_ ? write_options(*task_) : Value(); }});
}

}  // namespace rltrain
