// What the MuJoCo module exports: just enough that tasks need none of MuJoCo's headers.
#pragma once

#include <memory>
#include <span>

namespace rltrain {

/// One simulation. The arrays are MuJoCo's own, under its names; those for bodies start with the
/// world's.
class Simulation {
 public:
  virtual ~Simulation() = default;

  /// Back to the model's own pose, at rest, with nothing left of earlier steps.
  virtual void clear() = 0;
  /// Computes all that follows from `qpos` and `qvel`.
  virtual void settle() = 0;
  /// Contact forces included. Throws Failure if the simulation blows up.
  virtual void advance(std::size_t frames) = 0;

  /// All that decides the future.
  virtual std::size_t state_size() const = 0;
  virtual void get_state(std::span<double> state) const = 0;
  virtual void set_state(std::span<const double> state) = 0;

  std::span<double> qpos, qvel, ctrl;
  std::span<const double> xpos, xipos, cinert, cvel, qfrc_actuator, cfrc_ext;
  std::span<const double> body_mass, actuator_ctrlrange;
  double timestep = 0;
};

class Physics {
 public:
  virtual ~Physics() = default;
  /// It must not outlive this.
  virtual std::unique_ptr<Simulation> simulate() const = 0;
};

struct MujocoModule {
  /// The caller owns the result. Throws Failure with MuJoCo's own message.
  Physics* (*load)(const char* model_file);
};

}  // namespace rltrain
