#include "env/mujoco/body.hpp"

#include <fmt/format.h>

#include "base/bytes.hpp"
#include "base/os/module.hpp"
#include "base/text/strings.hpp"
#include "config/key_error.hpp"
#include "env/mujoco/models.hpp"

namespace rltrain {

void require_mujoco() {
  if (has_module("mujoco")) return;
  throw KeyError("env.id", "this build of rltrain has no MuJoCo",
                 "build it with libmujoco 3 installed, or set env.kind to \"gymnasium\"");
}

std::unique_ptr<Physics> load_physics(const Path& model) {
  const auto* module =
      static_cast<const MujocoModule*>(module_symbol("mujoco", "rltrain_mujoco_module"));
  try {
    return std::unique_ptr<Physics>(module->load(model.c_str()));
  } catch (const Failure& failure) {
    throw KeyError(model_key,
                   fmt::format("MuJoCo cannot load {}: {}", model.string(), trim(failure.what())));
  }
}

ActionPart controls_of(const Simulation& body) {
  if (body.ctrl.empty()) throw KeyError(model_key, "the model has no actuators");
  ActionPart controls;
  for (std::size_t i = 0; i < body.ctrl.size(); ++i) {
    controls.low.push_back(static_cast<float>(body.actuator_ctrlrange[2 * i]));
    controls.high.push_back(static_cast<float>(body.actuator_ctrlrange[2 * i + 1]));
    if (controls.low.back() >= controls.high.back())
      throw KeyError(model_key, fmt::format("the model's actuator {} has no ctrlrange", i));
  }
  return controls;
}

Path gymnasium_model(const std::string& file) {
  if (const auto found = find_gymnasium_model(file)) return *found;
  throw KeyError("env.id", fmt::format("no installed Gymnasium package has the model {}", file),
                 "put a Python that has gymnasium on PATH, or set env.options.model");
}

std::string save_simulation(const Simulation& body) {
  std::vector<double> physical(body.state_size());
  body.get_state(physical);
  std::string state;
  pack_all(state, std::span(physical));
  return state;
}

void load_simulation(Simulation& body, std::string_view& state) {
  std::vector<double> physical(body.state_size());
  unpack_all(state, std::span(physical));
  body.set_state(physical);
}

std::vector<double> pose_of(const Simulation& body) {
  std::vector<double> pose;
  for (const std::span<const double> part : {body.qpos, body.qvel, body.mocap_pos})
    pose.insert(pose.end(), part.begin(), part.end());
  return pose;
}

}  // namespace rltrain
