#include "env/mujoco/floating_base.hpp"

#include <algorithm>

namespace rltrain {
namespace {

std::array<double, 3> cross(std::array<double, 3> a, std::array<double, 3> b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

}  // namespace

// The unit quaternion (w, u) is undone by v + 2 u × (u × v - w v).
std::array<double, 3> FloatingBase::to_own_frame(const Simulation& simulation,
                                                 std::array<double, 3> vector) const {
  const double* quaternion = &simulation.qpos[qpos + 3];
  const std::array u{quaternion[1], quaternion[2], quaternion[3]};
  std::array inner = cross(u, vector);
  for (std::size_t i = 0; i < 3; ++i) inner[i] -= quaternion[0] * vector[i];
  const std::array outer = cross(u, inner);
  for (std::size_t i = 0; i < 3; ++i) vector[i] += 2 * outer[i];
  return vector;
}

// MuJoCo keeps a free joint's linear velocity in the world's frame, and its angular one in the
// body's.
BaseMotion FloatingBase::motion(const Simulation& simulation) const {
  const double* v = &simulation.qvel[qvel];
  return {.gravity = to_own_frame(simulation, {0, 0, -1}),
          .velocity = to_own_frame(simulation, {v[0], v[1], v[2]}),
          .angular_velocity = {v[3], v[4], v[5]}};
}

std::optional<FloatingBase> find_floating_base(const ModelInfo& model) {
  std::vector<std::size_t> carried(model.bodies.size());  // By root.
  for (const ModelInfo::Joint& joint : model.joints) ++carried[model.bodies[joint.body].root];
  std::optional<FloatingBase> base;
  for (const ModelInfo::Joint& joint : model.joints) {
    if (joint.type != ModelInfo::Joint::Type::free) continue;
    if (!base || carried[joint.body] > carried[base->body])
      base = FloatingBase{joint.body, joint.qpos, joint.qvel};
  }
  return base;
}

}  // namespace rltrain
