// What every MuJoCo task does with its model.
#pragma once

#include "base/os/file.hpp"
#include "env/mujoco/physics.hpp"
#include "rl/spaces/spaces.hpp"

namespace rltrain {

inline constexpr const char* model_key = "env.options.model";

/// These throw KeyError, respectively, if this build has no MuJoCo, if MuJoCo refuses the file, and
/// if the model lacks bounded actuators. A model is compiled once for all that hold it together.
void require_mujoco();
std::shared_ptr<const Physics> load_physics(const Path& model);
ActionPart controls_of(const ModelInfo& model);

/// Unset if `name` is. Throws KeyError if the model has no such keyframe.
std::optional<std::size_t> find_keyframe(const ModelInfo& model,
                                         const std::optional<std::string>& name);
/// A simulation in the keyframe's pose, or else in the model's default pose.
std::unique_ptr<Simulation> simulate_from(const Physics& physics,
                                          std::optional<std::size_t> keyframe);
/// The controls that keep `body` in its starting pose: its `ctrl`, or if a keyframe has left that
/// at 0, each position actuator's own position.
std::vector<double> resting_controls(Simulation& body);

/// The path of a model that comes with Gymnasium. Throws KeyError if there is none.
Path gymnasium_model(const std::string& file);

std::string save_simulation(const Simulation& body);
/// Reads from the front of `state`, and moves past what it has read.
void load_simulation(Simulation& body, std::string_view& state);

/// What the bridge needs to draw the body.
std::vector<double> pose_of(const Simulation& body);

}  // namespace rltrain
