// The numbers of a model that [env.randomize] and [env.curriculum] can set.
#pragma once

#include <functional>

#include "env/mujoco/model_info.hpp"
#include "env/mujoco/module/mujoco.hpp"

namespace rltrain {

class ModelParameters {
 public:
  /// `original` must outlive this object.
  explicit ModelParameters(const mjModel& original) : original_(original) {
    for (int id = 1; id < original.nbody; ++id) add_body(id);
    for (int id = 0; id < original.ngeom; ++id)
      add("geom", mjOBJ_GEOM, id, "friction", &mjModel::geom_friction, 3 * id, 1);
    for (int id = 0; id < original.npair; ++id)
      add("pair", mjOBJ_PAIR, id, "friction", &mjModel::pair_friction, 5 * id, 2);
    for (int id = 0; id < original.njnt; ++id) add_joint(id);
    for (int id = 0; id < actuator_count(original); ++id) add_actuator(id);
  }

  const std::vector<ModelInfo::Parameter>& list() const { return list_; }
  /// mj_setConst must follow.
  void set(mjModel& copy, std::size_t index, double value) const { setters_[index](copy, value); }

 private:
  /// A parameter that is `count` equal numbers of an array.
  ModelInfo::Parameter& add(const char* kind, mjtObj type, int id, const char* property,
                            mjtNum* mjModel::* values, int first, int count) {
    setters_.emplace_back(
        [=](mjModel& copy, double value) { std::fill_n(copy.*values + first, count, value); });
    list_.push_back({kind, name_of(original_, type, id), property, (original_.*values)[first]});
    return list_.back();
  }

  /// The inertia grows with the mass, as if the density had changed.
  void add_body(int id) {
    const double mass = original_.body_mass[id];
    if (mass <= 0) return;
    list_.push_back({"body", name_of(original_, mjOBJ_BODY, id), "mass", mass});
    setters_.emplace_back(
        [id, mass, inertia = original_.body_inertia](mjModel& copy, double value) {
          copy.body_mass[id] = value;
          for (int i = 3 * id; i < 3 * id + 3; ++i)
            copy.body_inertia[i] = inertia[i] * value / mass;
        });
  }

  void add_joint(int id) {
    const int type = original_.jnt_type[id];
    const int dofs = type == mjJNT_FREE ? 6 : type == mjJNT_BALL ? 3 : 1;
    const auto add_property = [&](const char* name, mjtNum* mjModel::* values, int first,
                                  int count) {
      add("joint", mjOBJ_JOINT, id, name, values, first, count).matches_patterns =
          type != mjJNT_FREE;
    };
    add_property("damping", &mjModel::dof_damping, original_.jnt_dofadr[id], dofs);
    add_property("armature", &mjModel::dof_armature, original_.jnt_dofadr[id], dofs);
    add_property("frictionloss", &mjModel::dof_frictionloss, original_.jnt_dofadr[id], dofs);
    add_property("stiffness", &mjModel::jnt_stiffness, id, 1);
  }

  /// A servo's gain is in its bias too: force = gain × (ctrl - length), or - velocity.
  void add_actuator(int id) {
    if (original_.actuator_gaintype[id] != mjGAIN_FIXED || original_.actuator_plugin[id] >= 0)
      return;
    const int at = id * mjNGAIN;
    const double gain = original_.actuator_gainprm[at];
    std::optional<int> feedback;
    for (const int term : {id * mjNBIAS + 2, id * mjNBIAS + 1}) {
      if (gain != 0 && original_.actuator_biasprm[term] == -gain) feedback = term;
    }
    list_.push_back({"actuator", name_of(original_, mjOBJ_ACTUATOR, id), "gain", gain});
    setters_.emplace_back([at, feedback](mjModel& copy, double value) {
      copy.actuator_gainprm[at] = value;
      if (feedback) copy.actuator_biasprm[*feedback] = -value;
    });
  }

  const mjModel& original_;
  std::vector<ModelInfo::Parameter> list_;
  std::vector<std::function<void(mjModel&, double)>> setters_;
};

}  // namespace rltrain
