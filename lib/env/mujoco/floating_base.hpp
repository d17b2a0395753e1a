#pragma once

#include <array>

#include "env/mujoco/physics.hpp"

namespace rltrain {

/// In the base's own frame. `gravity` is the unit vector that points down.
struct BaseMotion {
  std::array<double, 3> gravity, velocity, angular_velocity;
};

/// A robot's trunk: a body with a free joint.
struct FloatingBase {
  std::size_t body;
  std::size_t qpos, qvel;  // Where the joint's numbers start.

  /// `vector` of the world, in the base's frame.
  std::array<double, 3> to_own_frame(const Simulation& simulation,
                                     std::array<double, 3> vector) const;
  BaseMotion motion(const Simulation& simulation) const;
};

/// Of several free bodies, the first that carries the most joints.
std::optional<FloatingBase> find_floating_base(const ModelInfo& model);

}  // namespace rltrain
