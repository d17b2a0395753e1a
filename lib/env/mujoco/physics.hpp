// What the MuJoCo module exports: just enough that tasks need none of MuJoCo's headers.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "env/mujoco/model_info.hpp"

namespace rltrain {

/// How much of MuJoCo's pipeline must run before a quantity agrees with `qpos` and `qvel`.
enum class Stage {
  state,   // None of it.
  motion,  // Positions, contacts and velocities. The next frame needs these anyway.
  forces   // Actuation, the constraint solver and accelerations.
};

/// Numbers that a config can name, such as one of mjData's arrays, or a sensor's part of one.
struct NamedArray {
  /// Only a `state` array can be set.
  enum class Kind { state, derived, sensor };

  std::string name;
  std::span<double> values;
  Kind kind = Kind::derived;
  Stage stage = Stage::state;
  /// What each number stands for. Empty where only its index can be given.
  std::span<const std::string> labels{};
};

/// One simulation. The arrays are views of MuJoCo's own, under its names. In per-body arrays, the
/// world body comes first. Whatever computes contacts throws Failure if MuJoCo has to drop some.
class Simulation {
 public:
  virtual ~Simulation() = default;

  /// Resets to one of the model's keyframes, or else to its default pose, at rest.
  virtual void restart(std::optional<std::size_t> keyframe = {}) = 0;
  /// Brings the quantities of `stage` and of the stages before it up to date. Call it after every
  /// change to `qpos` or `qvel`: `advance` reuses what it has computed.
  virtual void compute(Stage stage, bool with_sensors = false) = 0;
  /// Computes `cfrc_ext` from the latest solution of the constraints.
  virtual void compute_body_forces() = 0;
  /// Steps `frames` times, which leaves derived quantities a frame behind the state. If the
  /// simulation blows up, returns the reason, and the state means nothing until the next reset.
  virtual std::optional<std::string> advance(std::size_t frames) = 0;
  /// Gives the quaternions in `qpos` unit length.
  virtual void normalize_quaternions() = 0;
  /// Adds to each sensor's values the noise that the model gives it, which MuJoCo leaves to its
  /// caller. `normal` draws a standard normal number.
  virtual void add_sensor_noise(const std::function<double()>& normal) = 0;

  // These three need Stage::motion.
  /// Whether the geom touches anything outside its own kinematic tree.
  virtual bool is_touching(std::size_t geom) const = 0;
  /// The least z of a geom that is no plane or height field.
  virtual double lowest_point(std::size_t geom) const = 0;
  /// `ctrl`, with each position actuator's target where the actuator now is.
  virtual std::vector<double> holding_controls() const = 0;

  /// Sets some of ModelInfo::parameters in this simulation alone, and recomputes the constants that
  /// MuJoCo derives from them. That overwrites the state, so `restart` or `set_state` must follow.
  virtual void set_parameters(std::span<const std::pair<std::size_t, double>> values) = 0;

  /// The size of the full integration state (mjSTATE_INTEGRATION).
  virtual std::size_t state_size() const = 0;
  virtual void get_state(std::span<double> state) const = 0;
  virtual void set_state(std::span<const double> state) = 0;

  std::span<double> qpos, qvel, ctrl, mocap_pos;
  std::span<const double> xpos, xipos, cinert, cvel, qfrc_actuator, cfrc_ext, body_mass;
  /// mjData's arrays, each sensor, and the position of each named body and site.
  std::vector<NamedArray> arrays;
};

/// A compiled model. Threads may share it.
class Physics {
 public:
  virtual ~Physics() = default;
  /// The simulation must not outlive this object.
  virtual std::unique_ptr<Simulation> simulate() const = 0;

  ModelInfo info;
};

struct MujocoModule {
  /// The caller owns the result. Throws Failure with MuJoCo's own message.
  Physics* (*load)(const char* model_file);
};

}  // namespace rltrain
