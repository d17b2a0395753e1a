// What the MuJoCo module exports: just enough that tasks need none of MuJoCo's headers.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace rltrain {

/// One of mjData's arrays, or the part of `sensordata` that one sensor writes.
struct NamedArray {
  /// Only a `state` array can be set. `derived` and `sensor` arrays are computed from the others.
  enum class Kind { state, input, derived, sensor };

  std::string name;
  std::span<double> values;
  Kind kind;
};

/// One simulation. The arrays are views of MuJoCo's own, under its names. In per-body arrays, the
/// world body comes first. Whatever computes contacts throws Failure if MuJoCo has to drop some.
class Simulation {
 public:
  virtual ~Simulation() = default;

  /// Resets to the model's default pose, at rest (mj_resetData).
  virtual void clear() = 0;
  /// Resets to one of `keyframes` instead.
  virtual void take_keyframe(std::size_t index) = 0;
  /// Computes every quantity derived from `qpos` and `qvel` (mj_forward).
  virtual void forward() = 0;
  /// Like `forward`, and also computes the contact forces.
  virtual void refresh() = 0;
  /// Steps `frames` times and computes contact forces. If the simulation blows up, returns the
  /// reason, and the state means nothing until the next reset.
  virtual std::optional<std::string> advance(std::size_t frames) = 0;
  /// Gives the quaternions in `qpos` unit length.
  virtual void normalize_quaternions() = 0;
  /// Adds to each sensor's values the noise that the model gives it, which MuJoCo leaves to its
  /// caller. `normal` draws a standard normal number.
  virtual void add_sensor_noise(const std::function<double()>& normal) = 0;

  /// The size of the full integration state (mjSTATE_INTEGRATION).
  virtual std::size_t state_size() const = 0;
  virtual void get_state(std::span<double> state) const = 0;
  virtual void set_state(std::span<const double> state) = 0;

  std::span<double> qpos, qvel, ctrl, mocap_pos;
  std::span<const double> xpos, xipos, cinert, cvel, qfrc_actuator, cfrc_ext;
  std::span<const double> body_mass, actuator_ctrlrange;
  /// Every array that a config can name.
  std::vector<NamedArray> arrays;
  std::vector<std::string> keyframes;
  double timestep = 0;
};

class Physics {
 public:
  virtual ~Physics() = default;
  /// The simulation must not outlive this object.
  virtual std::unique_ptr<Simulation> simulate() const = 0;
};

struct MujocoModule {
  /// The caller owns the result. Throws Failure with MuJoCo's own message.
  Physics* (*load)(const char* model_file);
};

}  // namespace rltrain
