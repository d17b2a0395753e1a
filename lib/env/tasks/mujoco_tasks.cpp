// Version 5 of Gymnasium's MuJoCo tasks. Arrays over bodies skip the world's entry.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "env/mujoco/task.hpp"
#include "env/native.hpp"

namespace rltrain {
namespace {

constexpr double no_ceiling = 1e9;

double sum_of_squares(std::span<const double> values, double limit = INFINITY) {
  double sum = 0;
  for (const double value : values) sum += std::min(value * value, limit * limit);
  return sum;
}

/// A planar body. Its first three positions are x, height and the torso's angle.
class Walker : public MujocoTask {
 public:
  Walker(const char* file, std::vector<double> heights, double max_lean)
      : MujocoTask({.file = file,
                    .frame_skip = 4,
                    .reset_noise_scale = 5e-3,
                    .ctrl_cost_weight = 1e-3,
                    .healthy_reward = 1,
                    .healthy_z_range = std::move(heights),
                    .excluded_positions = 1}),
        max_lean_(max_lean) {}

 protected:
  bool is_healthy(const Simulation& body) const override {
    return has_healthy_height(body.qpos[1]) && std::abs(body.qpos[2]) < max_lean_;
  }
  void observe(const Simulation& body, std::vector<float>& row) const override {
    append(row, body.qvel, 10);
  }

 private:
  double max_lean_;
};

struct Hopper final : Walker {
  Hopper() : Walker("hopper.xml", {0.7, no_ceiling}, 0.2) {}

  bool is_healthy(const Simulation& body) const override {
    const auto is_bounded = [](double value) { return std::abs(value) < 100; };
    return Walker::is_healthy(body) && std::ranges::all_of(body.qpos.subspan(2), is_bounded) &&
           std::ranges::all_of(body.qvel, is_bounded);
  }
};

struct Ant final : MujocoTask {
  Ant()
      : MujocoTask({.file = "ant.xml",
                    .frame_skip = 5,
                    .reset_noise_scale = 0.1,
                    .has_normal_velocity_noise = true,
                    .ctrl_cost_weight = 0.5,
                    .healthy_reward = 1,
                    .healthy_z_range = {0.2, 1},
                    .excluded_positions = 2}) {}

  double forward_position(const Simulation& body) const override { return body.xpos[3]; }
  bool is_healthy(const Simulation& body) const override {
    return has_healthy_height(body.qpos[2]);
  }
  double contact_cost(const Simulation& body) const override {
    return 5e-4 * sum_of_squares(body.cfrc_ext, 1);
  }
  void observe(const Simulation& body, std::vector<float>& row) const override {
    append(row, body.qvel);
    append(row, body.cfrc_ext.subspan(6), 1);
  }
};

struct Humanoid final : MujocoTask {
  Humanoid()
      : MujocoTask({.file = "humanoid.xml",
                    .frame_skip = 5,
                    .reset_noise_scale = 0.01,
                    .forward_reward_weight = 1.25,
                    .ctrl_cost_weight = 0.1,
                    .healthy_reward = 5,
                    .healthy_z_range = {1, 2},
                    .excluded_positions = 2,
                    .min_joints = 6}) {}

  /// The x coordinate of the centre of mass.
  double forward_position(const Simulation& body) const override {
    double moment = 0;
    for (std::size_t i = 0; i < body.body_mass.size(); ++i)
      moment += body.body_mass[i] * body.xipos[3 * i];
    return moment / std::reduce(body.body_mass.begin(), body.body_mass.end());
  }
  bool is_healthy(const Simulation& body) const override {
    return has_healthy_height(body.qpos[2]);
  }
  double contact_cost(const Simulation& body) const override {
    return std::min(5e-7 * sum_of_squares(body.cfrc_ext), 10.0);
  }
  void observe(const Simulation& body, std::vector<float>& row) const override {
    append(row, body.qvel);
    append(row, body.cinert.subspan(10));
    append(row, body.cvel.subspan(6));
    append(row, body.qfrc_actuator.subspan(6));
    append(row, body.cfrc_ext.subspan(6));
  }
};

struct InvertedPendulum final : MujocoTask {
  InvertedPendulum()
      : MujocoTask({.file = "inverted_pendulum.xml",
                    .frame_skip = 2,
                    .reset_noise_scale = 0.01,
                    .forward_reward_weight = 0,
                    .healthy_reward = 1,
                    .min_joints = 2}) {}

  bool is_healthy(const Simulation& body) const override { return std::abs(body.qpos[1]) <= 0.2; }
};

}  // namespace

std::unique_ptr<TaskOptions> half_cheetah() {
  return std::make_unique<MujocoTask>(MujocoTask::Constants{.file = "half_cheetah.xml",
                                                            .frame_skip = 5,
                                                            .reset_noise_scale = 0.1,
                                                            .has_normal_velocity_noise = true,
                                                            .ctrl_cost_weight = 0.1,
                                                            .excluded_positions = 1});
}

std::unique_ptr<TaskOptions> swimmer() {
  return std::make_unique<MujocoTask>(MujocoTask::Constants{.file = "swimmer.xml",
                                                            .frame_skip = 4,
                                                            .reset_noise_scale = 0.1,
                                                            .ctrl_cost_weight = 1e-4,
                                                            .excluded_positions = 2});
}

std::unique_ptr<TaskOptions> walker() {
  return std::make_unique<Walker>("walker2d_v5.xml", std::vector{0.8, 2.0}, 1);
}

std::unique_ptr<TaskOptions> hopper() { return std::make_unique<Hopper>(); }
std::unique_ptr<TaskOptions> ant() { return std::make_unique<Ant>(); }
std::unique_ptr<TaskOptions> humanoid() { return std::make_unique<Humanoid>(); }
std::unique_ptr<TaskOptions> inverted_pendulum() { return std::make_unique<InvertedPendulum>(); }

}  // namespace rltrain
