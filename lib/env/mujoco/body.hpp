// What every MuJoCo task does with its model.
#pragma once

#include "base/os/file.hpp"
#include "env/mujoco/physics.hpp"
#include "rl/spaces/spaces.hpp"

namespace rltrain {

inline constexpr const char* model_key = "env.options.model";

/// These throw KeyError, respectively, if this build has no MuJoCo, if MuJoCo refuses the file, and
/// if the model lacks bounded actuators.
void require_mujoco();
std::unique_ptr<Physics> load_physics(const Path& model);
ActionPart controls_of(const Simulation& body);

/// The path of a model that comes with Gymnasium. Throws KeyError if there is none.
Path gymnasium_model(const std::string& file);

std::string save_simulation(const Simulation& body);
/// Reads from the front of `state`, and moves past what it has read.
void load_simulation(Simulation& body, std::string_view& state);

/// What video.py needs to draw the body.
std::vector<double> pose_of(const Simulation& body);

}  // namespace rltrain
