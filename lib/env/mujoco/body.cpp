#include "env/mujoco/body.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>

#include "base/bytes.hpp"
#include "base/os/module.hpp"
#include "base/text/suggestion.hpp"
#include "config/key_error.hpp"
#include "env/mujoco/models.hpp"

namespace rltrain {

void require_mujoco() {
  if (has_module("mujoco")) return;
  throw KeyError("env.id", "this build of rltrain has no MuJoCo",
                 "build it with libmujoco 3 installed, or set env.kind to \"gymnasium\"");
}

std::shared_ptr<const Physics> load_physics(const Path& model) {
  static std::mutex mutex;
  static std::map<Path, std::weak_ptr<const Physics>> loaded;
  const std::scoped_lock lock(mutex);
  if (std::shared_ptr<const Physics> physics = loaded[model].lock()) return physics;
  const auto* module =
      static_cast<const MujocoModule*>(module_symbol("mujoco", "rltrain_mujoco_module"));
  try {
    const std::shared_ptr<const Physics> physics(module->load(model.c_str()));
    loaded[model] = physics;
    return physics;
  } catch (const Failure& failure) {
    throw KeyError(model_key,
                   fmt::format("MuJoCo cannot load {}: {}", model.string(), trim(failure.what())));
  }
}

ActionPart controls_of(const ModelInfo& model) {
  if (model.controls.empty()) throw KeyError(model_key, "the model has no actuators");
  ActionPart controls{.labels = model.ctrl_labels};
  for (std::size_t i = 0; i < model.controls.size(); ++i) {
    controls.low.push_back(static_cast<float>(model.controls[i].low));
    controls.high.push_back(static_cast<float>(model.controls[i].high));
    if (controls.low.back() >= controls.high.back())
      throw KeyError(model_key, fmt::format("the model's actuator {} has no ctrlrange", i));
  }
  return controls;
}

std::optional<std::size_t> find_keyframe(const ModelInfo& model,
                                         const std::optional<std::string>& name) {
  if (!name) return std::nullopt;
  const auto found = std::ranges::find(model.keyframes, *name);
  if (found != model.keyframes.end()) return found - model.keyframes.begin();
  throw KeyError("env.options.keyframe", fmt::format("the model has no keyframe '{}'", *name),
                 model.keyframes.empty() ? "" : offer_names(model.keyframes, *name));
}

std::unique_ptr<Simulation> simulate_from(const Physics& physics,
                                          std::optional<std::size_t> keyframe) {
  std::unique_ptr<Simulation> body = physics.simulate();
  body->restart(keyframe);
  return body;
}

std::vector<double> resting_controls(Simulation& body) {
  if (std::ranges::count(body.ctrl, 0.0) < std::ssize(body.ctrl))
    return {body.ctrl.begin(), body.ctrl.end()};
  body.compute(Stage::motion);
  return body.holding_controls();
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
