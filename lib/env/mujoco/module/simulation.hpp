#pragma once

#include <cmath>
#include <numbers>
#include <utility>

#include "base/error.hpp"
#include "env/mujoco/module/model_copy.hpp"
#include "env/mujoco/module/parameters.hpp"
#include "env/mujoco/physics.hpp"

namespace rltrain {

class MujocoSimulation final : public Simulation {
 public:
  MujocoSimulation(const mjModel* model, const ModelInfo& info, const ModelParameters& parameters)
      : model_(model),
        parameters_(parameters),
        data_(mj_makeData(model), mj_deleteData),
        extent_(model->stat.extent),
        needs_whole_frames_(keeps_history(*model) || model->nplugin > 0) {
    qpos = array(data_->qpos, model->nq);
    qvel = array(data_->qvel, model->nv);
    ctrl = array(data_->ctrl, model->nu);
    xpos = array(data_->xpos, 3 * model->nbody);
    xipos = array(data_->xipos, 3 * model->nbody);
    cinert = array(data_->cinert, 10 * model->nbody);
    cvel = array(data_->cvel, 6 * model->nbody);
    qfrc_actuator = array(data_->qfrc_actuator, model->nv);
    cfrc_ext = array(data_->cfrc_ext, 6 * model->nbody);
    body_mass = array(model->body_mass, model->nbody);
    mocap_pos = array(data_->mocap_pos, 3 * model->nmocap);
    name_arrays(info);
  }

  void restart(std::optional<std::size_t> keyframe) override {
    mj_resetDataKeyframe(model_, data_.get(), keyframe ? static_cast<int>(*keyframe) : -1);
    knows_motion_ = false;
  }

  void compute(Stage stage, bool with_sensors) override {
    knows_motion_ = stage != Stage::state;
    if (stage == Stage::forces) {
      mj_forwardSkip(model_, data_.get(), mjSTAGE_NONE, with_sensors ? 0 : 1);
    } else if (stage == Stage::motion) {
      mj_fwdPosition(model_, data_.get());
      if (with_sensors) mj_sensorPos(model_, data_.get());
      mj_fwdVelocity(model_, data_.get());
      if (with_sensors) mj_sensorVel(model_, data_.get());
    }
    require_room();
  }

  void compute_body_forces() override { mj_rnePostConstraint(model_, data_.get()); }

  std::optional<std::string> advance(std::size_t frames) override {
    for (std::size_t frame = 0; frame < frames; ++frame) {
      earlier_qvel_.assign(qvel.begin(), qvel.end());
      step_frame();
      mj_checkPos(model_, data_.get());
      mj_checkVel(model_, data_.get());
      // MuJoCo would quietly start again from the model's pose.
      if (auto reason = first_warning({mjWARN_BADQPOS, mjWARN_BADQVEL, mjWARN_BADQACC}))
        return reason;
      require_room();
      if (auto reason = runaway_joint()) return reason;
    }
    return std::nullopt;
  }

  void normalize_quaternions() override { mj_normalizeQuat(model_, data_->qpos); }

  void add_sensor_noise(const std::function<double()>& normal) override {
    for (int id = 0; id < model_->nsensor; ++id) {
      if (model_->sensor_noise[id] <= 0) continue;
      const auto values = array(data_->sensordata + model_->sensor_adr[id], model_->sensor_dim[id]);
      const int type = model_->sensor_datatype[id];
      for (double& value : values) {
        value += model_->sensor_noise[id] * normal();
        if (type == mjDATATYPE_POSITIVE) value = std::max(value, 0.0);
      }
      if (type == mjDATATYPE_AXIS || type == mjDATATYPE_QUATERNION)
        mju_normalize(values.data(), model_->sensor_dim[id]);
    }
  }

  bool is_touching(std::size_t geom) const override {
    const auto tree_of = [this](int id) {
      return id < 0 ? -1 : model_->body_rootid[model_->geom_bodyid[id]];  // A flex has no geom.
    };
    return std::ranges::any_of(array(data_->contact, data_->ncon), [&](const mjContact& contact) {
      const auto [first, second] = contact.geom;
      return (std::cmp_equal(first, geom) || std::cmp_equal(second, geom)) &&
             contact.exclude == 0 && tree_of(first) != tree_of(second);
    });
  }

  double lowest_point(std::size_t geom) const override {
    const mjtNum* up = data_->geom_xmat + 9 * geom + 6;  // The world's z in the geom's frame.
    const mjtNum* size = model_->geom_size + 3 * geom;
    const double z = data_->geom_xpos[3 * geom + 2];
    if (model_->geom_type[geom] == mjGEOM_SPHERE) return z - size[0];
    if (model_->geom_type[geom] == mjGEOM_CAPSULE) return z - size[0] - std::abs(up[2]) * size[1];
    if (model_->geom_type[geom] == mjGEOM_CYLINDER)
      return z - std::hypot(up[0], up[1]) * size[0] - std::abs(up[2]) * size[1];
    if (model_->geom_type[geom] == mjGEOM_ELLIPSOID)
      return z - std::hypot(up[0] * size[0], up[1] * size[1], up[2] * size[2]);
    const int mesh = model_->geom_dataid[geom];
    if (model_->geom_type[geom] == mjGEOM_BOX || mesh < 0)
      return z - std::abs(up[0]) * size[0] - std::abs(up[1]) * size[1] - std::abs(up[2]) * size[2];
    const auto vertices = array(model_->mesh_vert + 3 * std::ptrdiff_t{model_->mesh_vertadr[mesh]},
                                3 * model_->mesh_vertnum[mesh]);
    double lowest = INFINITY;
    for (std::size_t i = 0; i < vertices.size(); i += 3)
      lowest =
          std::min(lowest, up[0] * vertices[i] + up[1] * vertices[i + 1] + up[2] * vertices[i + 2]);
    return z + lowest;
  }

  std::vector<double> holding_controls() const override {
    std::vector<double> controls(ctrl.begin(), ctrl.end());
    for (int id = 0; id < actuator_count(*model_); ++id) {
      const ActuatorPlace place = place_of(*model_, id);
      if (is_position_actuator(*model_, id))
        controls[static_cast<std::size_t>(place.control)] = data_->actuator_length[place.force];
    }
    return controls;
  }

  void set_parameters(std::span<const std::pair<std::size_t, double>> values) override {
    if (!copy_) copy_ = std::make_unique<ModelCopy>(*model_);
    model_ = &copy_->model();
    body_mass = array(model_->body_mass, model_->nbody);
    for (const auto& [index, value] : values) parameters_.set(copy_->model(), index, value);
    mj_resetData(model_, data_.get());
    mj_setConst(&copy_->model(), data_.get());
  }

  std::size_t state_size() const override {
    return static_cast<std::size_t>(mj_stateSize(model_, mjSTATE_INTEGRATION));
  }
  void get_state(std::span<double> state) const override {
    mj_getState(model_, data_.get(), state.data(), mjSTATE_INTEGRATION);
  }
  void set_state(std::span<const double> state) override {
    mj_setState(model_, data_.get(), state.data(), mjSTATE_INTEGRATION);
    knows_motion_ = false;
  }

 private:
  /// mj_step, without the sensors and without the stages that `compute` has already run.
  void step_frame() {
    mjData* data = data_.get();
    const int known = std::exchange(knows_motion_, false) ? mjSTAGE_VEL : mjSTAGE_NONE;
    if (needs_whole_frames_) return mj_step(model_, data);
    mj_forwardSkip(model_, data, known, 1);
    mj_checkAcc(model_, data);
    if (model_->opt.integrator == mjINT_EULER) return mj_Euler(model_, data);
    if (model_->opt.integrator == mjINT_RK4) return mj_RungeKutta(model_, data, 4);
    mj_implicit(model_, data);
  }

  std::optional<std::string> first_warning(std::initializer_list<int> kinds) const {
    for (const int kind : kinds) {
      if (data_->warning[kind].number > 0)
        return mju_warningText(kind, data_->warning[kind].lastinfo);
    }
    return std::nullopt;
  }

  bool is_translation(std::size_t dof) const {
    const int joint = model_->dof_jntid[dof], type = model_->jnt_type[joint];
    return type == mjJNT_SLIDE ||
           (type == mjJNT_FREE && static_cast<int>(dof) < model_->jnt_dofadr[joint] + 3);
  }

  /// MuJoCo notices a divergence only at 1e10, and the steps until then would earn nonsense
  /// rewards. No timestep can resolve a joint with |Δqvel| × timestep > 2π: in radians for a
  /// rotation, and in model extents for a translation.
  std::optional<std::string> runaway_joint() const {
    for (std::size_t dof = 0; dof < qvel.size(); ++dof) {
      const double unit = is_translation(dof) ? extent_ : 1;
      const double change = std::abs(qvel[dof] - earlier_qvel_[dof]);
      if (change * model_->opt.timestep > 2 * std::numbers::pi * unit)
        return "qvel[" + std::to_string(dof) + "] changed faster than the timestep can follow.";
    }
    return std::nullopt;
  }

  void require_room() const {
    if (const auto reason = first_warning({mjWARN_CONTACTFULL, mjWARN_CNSTRFULL})) {
      throw Failure("MuJoCo dropped contacts, so bodies would pass through each other: " + *reason +
                    "\n  raise <size memory> in the model");
    }
  }

  void name_arrays(const ModelInfo& info) {
    using enum NamedArray::Kind;
    const mjModel& m = *model_;
    mjData& d = *data_;
    arrays = {{"qpos", qpos, state, Stage::state, info.qpos_labels},
              {"qvel", qvel, state, Stage::state, info.qvel_labels},
              {"act", array(d.act, m.na), state},
              {"mocap_pos", mocap_pos, state},
              {"ctrl", ctrl, derived, Stage::state, info.ctrl_labels},
              {"time", array(&d.time, 1)},
              {"qacc", array(d.qacc, m.nv), derived, Stage::forces, info.qvel_labels},
              {"xpos", array(d.xpos, 3 * m.nbody), derived, Stage::motion},
              {"xquat", array(d.xquat, 4 * m.nbody), derived, Stage::motion},
              {"xipos", array(d.xipos, 3 * m.nbody), derived, Stage::motion},
              {"site_xpos", array(d.site_xpos, 3 * m.nsite), derived, Stage::motion},
              {"subtree_com", array(d.subtree_com, 3 * m.nbody), derived, Stage::motion},
              {"cinert", array(d.cinert, 10 * m.nbody), derived, Stage::motion},
              {"cvel", array(d.cvel, 6 * m.nbody), derived, Stage::motion},
              {"cfrc_ext", array(d.cfrc_ext, 6 * m.nbody), derived, Stage::forces},
              {"actuator_force", array(d.actuator_force, force_count(m)), derived, Stage::forces},
              {"qfrc_actuator", array(d.qfrc_actuator, m.nv), derived, Stage::forces},
              {"sensordata", array(d.sensordata, m.nsensordata), derived, Stage::forces}};
    for (int id = 0; id < m.nsensor; ++id) {
      const std::string name = name_of(m, mjOBJ_SENSOR, id);
      if (name.empty()) continue;
      arrays.push_back({name, array(d.sensordata + m.sensor_adr[id], m.sensor_dim[id]), sensor,
                        m.sensor_needstage[id] == mjSTAGE_ACC ? Stage::forces : Stage::motion});
    }
    const auto add_positions = [this](const std::string& kind, const auto& objects, mjtNum* xyz) {
      for (const auto& object : objects) {
        if (!object.name.empty())
          arrays.push_back({kind + object.name + ".position", {xyz, 3}, derived, Stage::motion});
        xyz += 3;
      }
    };
    add_positions("body.", info.bodies, d.xpos);
    add_positions("site.", info.sites, d.site_xpos);
  }

  const mjModel* model_;  // The shared one, or else `copy_`'s.
  const ModelParameters& parameters_;
  std::unique_ptr<ModelCopy> copy_;
  std::unique_ptr<mjData, void (*)(mjData*)> data_;
  double extent_;  // As the file gives it, which mj_setConst would overwrite.
  /// Whether the dynamics may read the sensors.
  bool needs_whole_frames_;
  /// Whether Stage::motion is up to date.
  bool knows_motion_ = false;
  std::vector<double> earlier_qvel_;  // Before the latest frame.
};

}  // namespace rltrain
