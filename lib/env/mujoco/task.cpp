#include "env/mujoco/task.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/bytes.hpp"
#include "config/key_error.hpp"
#include "env/mujoco/body.hpp"

namespace rltrain {

class MujocoTask::Batch final : public NativeEnvironment {
 public:
  Batch(const MujocoTask& task, std::size_t num_envs)
      : owner_(task.shared_from_this()),
        task_(task),
        constants_(task.constants_),
        physics_(load_physics(task.model_file())) {
    while (instances_.size() < num_envs) instances_.push_back({physics_->simulate()});
    const Simulation& body = *instances_.front().body;
    if (body.qvel.size() < constants_.min_joints) {
      throw KeyError(model_key,
                     fmt::format("the model has {} degrees of freedom, but this task reads {}",
                                 body.qvel.size(), constants_.min_joints));
    }
    agents_ =
        single_agent({{{"observation", {observe(body).size()}}}, {controls_of(physics_->info)}});
  }

  void reset(std::size_t env_index, Seed seed, const BatchStep& step) override {
    instances_[env_index].episode.random = Random(seed);
    instances_[env_index].has_blown_up = false;
    start_episode(instances_[env_index], step.observations.row(env_index));
  }

  void step(const BatchStep& step) override {
    for (std::size_t i = 0; i < instances_.size(); ++i) {
      if (step.active[i] == 0) continue;
      Instance& instance = instances_[i];
      std::ranges::copy(step.actions.row(i), instance.body->ctrl.begin());
      const std::optional<std::string> blow_up = instance.body->advance(constants_.frame_skip);
      instance.has_blown_up = blow_up.has_value();
      if (blow_up) {
        const DoneType done = task_.blow_up_.ending(*blow_up, instance.episode.elapsed);
        start_episode(instance, step.observations.row(i));
        end_without_result(step, i, done);
        continue;
      }
      instance.body->compute_body_forces();
      step.rewards[i] = earn(instance, step.actions.row(i));
      const bool falls = task_.terminate_when_unhealthy_ && !task_.is_healthy(*instance.body);
      const bool ends = falls || ++instance.episode.elapsed >= task_.time_limit_;
      step.dones[i] = falls ? DoneType::terminated : ends ? DoneType::truncated : DoneType::none;
      std::ranges::copy(observe(*instance.body),
                        (ends ? step.final_observations : step.observations).row(i).begin());
      if (ends) start_episode(instance, step.observations.row(i));
    }
  }

  Value metrics(std::size_t env_index) override {
    return Value::table({{blow_up_metric, instances_[env_index].has_blown_up ? 1.0 : 0.0}});
  }

  std::string save(std::size_t env_index) const override {
    std::string state = save_simulation(*instances_[env_index].body);
    pack(state, instances_[env_index].episode);
    return state;
  }

  void load(std::size_t env_index, std::string_view state) override {
    load_simulation(*instances_[env_index].body, state);
    instances_[env_index].episode = unpack<Episode>(state);
    if (!state.empty()) throw Failure("the saved state is that of another model");
  }

  std::vector<double> render_state(std::size_t env_index) const override {
    return pose_of(*instances_[env_index].body);
  }

 private:
  /// Checkpoints hold these bytes.
  struct Episode {
    /// The forward position. It is stored because body positions lag the state by a frame, and so
    /// cannot be recomputed from it.
    double forward_position = 0;
    std::uint64_t elapsed = 0;
    Random random{Seed(0)};
  };

  struct Instance {
    std::unique_ptr<Simulation> body;
    Episode episode{};
    bool has_blown_up = false;  // In the latest step.
  };

  /// Returns the reward of the step that has just been taken.
  double earn(Instance& instance, std::span<const float> action) const {
    const Simulation& body = *instance.body;
    const double before =
        std::exchange(instance.episode.forward_position, task_.forward_position(body));
    const double speed = (instance.episode.forward_position - before) /
                         (physics_->info.timestep * static_cast<double>(constants_.frame_skip));
    double effort = 0;
    for (const double control : action) effort += control * control;
    return constants_.forward_reward_weight * speed +
           (task_.is_healthy(body) ? constants_.healthy_reward.value_or(0) : 0) -
           constants_.ctrl_cost_weight * effort - task_.contact_cost(body);
  }

  void start_episode(Instance& instance, std::span<float> observation) {
    Simulation& body = *instance.body;
    Random& random = instance.episode.random;
    body.restart();
    for (double& position : body.qpos)
      position += constants_.reset_noise_scale * random.uniform(-1, 1);
    for (double& velocity : body.qvel) {
      velocity = constants_.reset_noise_scale *
                 (constants_.has_normal_velocity_noise ? random.normal() : random.uniform(-1, 1));
    }
    body.compute(Stage::forces);
    instance.episode.forward_position = task_.forward_position(body);
    instance.episode.elapsed = 0;
    std::ranges::copy(observe(body), observation.begin());
  }

  std::span<const float> observe(const Simulation& body) {
    row_.clear();
    append(row_, body.qpos.subspan(constants_.excluded_positions));
    task_.observe(body, row_);
    return row_;
  }

  std::shared_ptr<const TaskOptions> owner_;
  const MujocoTask& task_;
  const Constants& constants_;
  std::shared_ptr<const Physics> physics_;
  std::vector<Instance> instances_;
  std::vector<float> row_;
};

void MujocoTask::declare(Fields& fields) {
  Constants& c = constants_;
  fields.add("max_episode_steps", time_limit_, "Steps after which an episode is truncated")
      .at_least(1);
  fields.add("model", model_, fmt::format("An MJCF file; unset: Gymnasium's {}", c.file));
  fields.add("frame_skip", c.frame_skip, "Simulation steps in a step").at_least(1);
  fields
      .add("reset_noise_scale", c.reset_noise_scale,
           "The scale of the noise on the initial positions and velocities")
      .at_least(0);
  fields.add("forward_reward_weight", c.forward_reward_weight, "Reward for each m/s");
  fields.add("ctrl_cost_weight", c.ctrl_cost_weight,
             "The weight of the control cost, the action's squared norm");
  blow_up_.declare(fields);
  if (c.healthy_reward) {
    fields.add("healthy_reward", c.healthy_reward, "Reward for each healthy step");
    fields.add("terminate_when_unhealthy", terminate_when_unhealthy_, "A fall ends the episode");
  }
  if (has_height_)
    fields.add("healthy_z_range", c.healthy_z_range, "The lowest and highest healthy height");
}

void MujocoTask::validate(const std::string& path) const {
  const std::vector<double>& range = constants_.healthy_z_range;
  if (!has_height_ || (range.size() == 2 && range[0] < range[1])) return;
  Setting{encode(range), join_key(path, "healthy_z_range")}.refuse("[low, high]");
}

std::unique_ptr<NativeEnvironment> MujocoTask::create(std::size_t num_envs) const {
  require_mujoco();
  return std::make_unique<Batch>(*this, num_envs);
}

Value MujocoTask::renderer_arguments() const {
  return Value::table({{"xml_file", model_file().string()}, {"frame_skip", constants_.frame_skip}});
}

Path MujocoTask::model_file() const { return model_ ? *model_ : gymnasium_model(constants_.file); }

void MujocoTask::observe(const Simulation& body, std::vector<float>& row) const {
  append(row, body.qvel);
}

bool MujocoTask::has_healthy_height(double z) const {
  return z > constants_.healthy_z_range[0] && z < constants_.healthy_z_range[1];
}

void MujocoTask::append(std::vector<float>& row, std::span<const double> values, double limit) {
  for (const double value : values)
    row.push_back(static_cast<float>(std::clamp(value, -limit, limit)));
}

}  // namespace rltrain
