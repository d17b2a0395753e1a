// What the MuJoCo tasks share. A step earns
//     forward_reward_weight × speed + healthy_reward if healthy
//     - ctrl_cost_weight × |action|² - contact cost.
#pragma once

#include <vector>

#include "env/mujoco/blow_up.hpp"
#include "env/mujoco/physics.hpp"
#include "env/native.hpp"

namespace rltrain {

class MujocoTask : public TaskOptions {
 public:
  struct Constants {
    const char* file;  // In Gymnasium's package.
    std::size_t frame_skip;
    double reset_noise_scale;
    bool has_normal_velocity_noise = false;  // Otherwise uniform, like the position noise.
    double forward_reward_weight = 1;
    double ctrl_cost_weight = 0;
    /// If unset, the body is always healthy and only the time limit ends an episode.
    std::optional<double> healthy_reward{};
    std::vector<double> healthy_z_range{};
    /// How many leading positions (the location on the floor) the observation leaves out.
    std::size_t excluded_positions = 0;
    /// The least number of positions and velocities that the task reads.
    std::size_t min_joints = 3;
  };

  explicit MujocoTask(Constants constants)
      : constants_(std::move(constants)), has_height_(!constants_.healthy_z_range.empty()) {}

  void declare(Fields& fields) override;
  void validate(const std::string& path) const override;
  std::unique_ptr<NativeEnvironment> create(std::size_t num_envs) const final;
  EnvMetadata metadata() const final { return with_blow_ups({}); }
  Value renderer_arguments() const final;

 protected:
  /// How far forward the body is.
  virtual double forward_position(const Simulation& body) const { return body.qpos[0]; }
  virtual bool is_healthy(const Simulation&) const { return true; }
  virtual double contact_cost(const Simulation&) const { return 0; }
  /// Appends the rest of the observation to `row`, which already holds the positions.
  virtual void observe(const Simulation& body, std::vector<float>& row) const;

  bool has_healthy_height(double z) const;
  /// Appends `values`, each clipped to ±`limit`.
  static void append(std::vector<float>& row, std::span<const double> values,
                     double limit = std::numeric_limits<double>::infinity());

 private:
  class Batch;

  Path model_file() const;

  Constants constants_;
  bool has_height_;
  std::optional<Path> model_;
  std::size_t time_limit_ = 1000;
  bool terminate_when_unhealthy_ = true;
  BlowUpOptions blow_up_;
};

}  // namespace rltrain
