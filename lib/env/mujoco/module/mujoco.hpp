// MuJoCo's headers, and the few things in which its releases differ.
#pragma once

#include <mujoco/mjxmacro.h>
#include <mujoco/mujoco.h>

#include <span>
#include <string>

namespace rltrain {

template <class T, class Count>
std::span<T> array(T* first, Count count) {
  return {first, static_cast<std::size_t>(count)};
}

inline std::string name_of(const mjModel& model, mjtObj type, int id) {
  const char* name = mj_id2name(&model, type, id);
  return name != nullptr ? name : "";
}

/// Where an actuator's numbers lie in `ctrl` and in `actuator_force`. In early releases, each
/// actuator has one control and one force.
struct ActuatorPlace {
  int control, control_count, force;
};

template <class Model>
constexpr bool has_wide_actuators = requires(Model model) { model.nout; };

template <class Model>
int actuator_count(const Model& model) {
  if constexpr (has_wide_actuators<Model>) return static_cast<int>(model.nactuator);
  return static_cast<int>(model.nu);
}

template <class Model>
int force_count(const Model& model) {
  if constexpr (has_wide_actuators<Model>) return static_cast<int>(model.nout);
  return static_cast<int>(model.nu);
}

template <class Model>
ActuatorPlace place_of(const Model& model, int actuator) {
  if constexpr (has_wide_actuators<Model>) {
    return {model.actuator_ctrladr[actuator], model.actuator_ctrlnum[actuator],
            model.actuator_outadr[actuator]};
  }
  return {actuator, 1, actuator};
}

/// Whether a sensor or an actuator has a delay, for which MuJoCo records every frame.
template <class Model>
bool keeps_history(const Model& model) {
  if constexpr (requires { model.nhistory; }) return model.nhistory > 0;
  return false;
}

/// force = kp × (ctrl - length) + ..., where ctrl is the target itself and not its rate.
inline bool is_position_actuator(const mjModel& model, int id) {
  const double kp = model.actuator_gainprm[std::ptrdiff_t{id} * mjNGAIN];
  return model.actuator_gaintype[id] == mjGAIN_FIXED &&
         model.actuator_biastype[id] == mjBIAS_AFFINE &&
         model.actuator_dyntype[id] != mjDYN_INTEGRATOR && kp > 0 &&
         model.actuator_biasprm[id * mjNBIAS + 1] == -kp && place_of(model, id).control_count == 1;
}

}  // namespace rltrain
