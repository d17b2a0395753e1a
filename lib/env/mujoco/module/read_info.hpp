#pragma once

#include "env/mujoco/model_info.hpp"
#include "env/mujoco/module/mujoco.hpp"

namespace rltrain {

inline std::size_t index_of(int id) { return static_cast<std::size_t>(id); }

inline void read_joints(const mjModel& model, ModelInfo& info) {
  for (int id = 0; id < model.njnt; ++id) {
    const std::string name = name_of(model, mjOBJ_JOINT, id);
    info.joints.push_back({name, static_cast<ModelInfo::Joint::Type>(model.jnt_type[id]),
                           index_of(model.jnt_bodyid[id]), index_of(model.jnt_qposadr[id]),
                           index_of(model.jnt_dofadr[id])});
    const bool is_last = id + 1 == model.njnt;
    info.qpos_labels.resize(is_last ? model.nq : model.jnt_qposadr[id + 1], name);
    info.qvel_labels.resize(is_last ? model.nv : model.jnt_dofadr[id + 1], name);
  }
}

inline void read_controls(const mjModel& model, ModelInfo& info) {
  for (int id = 0; id < actuator_count(model); ++id) {
    ModelInfo::Control control{};
    const int transmission = model.actuator_trntype[id];
    if (transmission == mjTRN_JOINT || transmission == mjTRN_JOINTINPARENT)
      control.joint = model.actuator_trnid[2 * index_of(id)];
    if (is_position_actuator(model, id))
      control.stiffness = model.actuator_gainprm[index_of(id) * mjNGAIN];
    std::string label = name_of(model, mjOBJ_ACTUATOR, id);
    if (label.empty() && control.joint) label = info.joints[*control.joint].name;
    for (int i = 0; i < place_of(model, id).control_count; ++i) {
      control.low = model.actuator_ctrlrange[2 * info.controls.size()];
      control.high = model.actuator_ctrlrange[2 * info.controls.size() + 1];
      info.controls.push_back(control);
      info.ctrl_labels.push_back(label);
    }
  }
}

/// All but the parameters.
inline ModelInfo read_info(const mjModel& model) {
  ModelInfo info;
  for (int id = 0; id < model.nbody; ++id) {
    info.bodies.push_back({name_of(model, mjOBJ_BODY, id), index_of(model.body_parentid[id]),
                           index_of(model.body_rootid[id]), model.body_mass[id]});
  }
  for (int id = 0; id < model.ngeom; ++id) {
    info.geoms.push_back(
        {name_of(model, mjOBJ_GEOM, id), index_of(model.geom_bodyid[id]),
         (model.geom_contype[id] | model.geom_conaffinity[id]) != 0,
         model.geom_type[id] == mjGEOM_PLANE || model.geom_type[id] == mjGEOM_HFIELD});
  }
  for (int pair = 0; pair < model.npair; ++pair) {
    for (const int geom : {model.pair_geom1[pair], model.pair_geom2[pair]})
      info.geoms[index_of(geom)].collides = true;
  }
  for (int id = 0; id < model.nsite; ++id)
    info.sites.push_back({name_of(model, mjOBJ_SITE, id), index_of(model.site_bodyid[id])});
  for (int id = 0; id < model.nkey; ++id) info.keyframes.push_back(name_of(model, mjOBJ_KEY, id));
  read_joints(model, info);
  read_controls(model, info);
  info.timestep = model.opt.timestep;
  info.gravity = -model.opt.gravity[2];
  return info;
}

}  // namespace rltrain
