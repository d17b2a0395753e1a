// Built as a loadable module: see base/os/module.hpp.
#include <dlfcn.h>
#include <mujoco/mujoco.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <mutex>
#include <numbers>

#include "base/error.hpp"
#include "env/mujoco/physics.hpp"

namespace rltrain {
namespace {

template <class T, class Count>
std::span<T> array(T* first, Count count) {
  return {first, static_cast<std::size_t>(count)};
}

/// The length of `actuator_force`. Before MuJoCo had `nout`, each control had one force.
template <class Model>
auto force_count(const Model& model) {
  if constexpr (requires { model.nout; }) {
    return model.nout;
  } else {
    return model.nu;
  }
}

class MujocoSimulation final : public Simulation {
 public:
  explicit MujocoSimulation(const mjModel* model)
      : model_(model), data_(mj_makeData(model), mj_deleteData) {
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
    actuator_ctrlrange = array(model->actuator_ctrlrange, 2 * model->nu);
    mocap_pos = array(data_->mocap_pos, 3 * model->nmocap);
    timestep = model->opt.timestep;
    name_arrays();
    for (int key = 0; key < model->nkey; ++key) keyframes.push_back(name_of(mjOBJ_KEY, key));
  }

  void clear() override { mj_resetData(model_, data_.get()); }
  void take_keyframe(std::size_t index) override {
    mj_resetDataKeyframe(model_, data_.get(), static_cast<int>(index));
  }
  void forward() override {
    mj_forward(model_, data_.get());
    require_room();
  }
  void refresh() override {
    forward();
    mj_rnePostConstraint(model_, data_.get());
  }

  std::optional<std::string> advance(std::size_t frames) override {
    for (std::size_t frame = 1; frame <= frames; ++frame) {
      earlier_qvel_.assign(qvel.begin(), qvel.end());
      mj_step(model_, data_.get());
      if (frame == frames) {  // A step checks only the state that it starts from.
        mj_checkPos(model_, data_.get());
        mj_checkVel(model_, data_.get());
      }
      // MuJoCo would quietly start again from the model's pose.
      if (auto reason = first_warning({mjWARN_BADQPOS, mjWARN_BADQVEL, mjWARN_BADQACC}))
        return reason;
      require_room();
      if (auto reason = runaway_joint()) return reason;
    }
    mj_rnePostConstraint(model_, data_.get());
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

  std::size_t state_size() const override {
    return static_cast<std::size_t>(mj_stateSize(model_, mjSTATE_INTEGRATION));
  }
  void get_state(std::span<double> state) const override {
    mj_getState(model_, data_.get(), state.data(), mjSTATE_INTEGRATION);
  }
  void set_state(std::span<const double> state) override {
    mj_setState(model_, data_.get(), state.data(), mjSTATE_INTEGRATION);
  }

 private:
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
      const double unit = is_translation(dof) ? model_->stat.extent : 1;
      if (std::abs(qvel[dof] - earlier_qvel_[dof]) * timestep > 2 * std::numbers::pi * unit)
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

  std::string name_of(mjtObj type, int id) const {
    const char* name = mj_id2name(model_, type, id);
    return name != nullptr ? name : "";
  }

  void name_arrays() {
    using enum NamedArray::Kind;
    const mjModel& m = *model_;
    mjData& d = *data_;
    arrays = {{"qpos", qpos, state},
              {"qvel", qvel, state},
              {"act", array(d.act, m.na), state},
              {"mocap_pos", mocap_pos, state},
              {"ctrl", ctrl, input},
              {"time", array(&d.time, 1), input},
              {"qacc", array(d.qacc, m.nv), derived},
              {"xpos", array(d.xpos, 3 * m.nbody), derived},
              {"xquat", array(d.xquat, 4 * m.nbody), derived},
              {"xipos", array(d.xipos, 3 * m.nbody), derived},
              {"site_xpos", array(d.site_xpos, 3 * m.nsite), derived},
              {"subtree_com", array(d.subtree_com, 3 * m.nbody), derived},
              {"cinert", array(d.cinert, 10 * m.nbody), derived},
              {"cvel", array(d.cvel, 6 * m.nbody), derived},
              {"cfrc_ext", array(d.cfrc_ext, 6 * m.nbody), derived},
              {"actuator_force", array(d.actuator_force, force_count(m)), derived},
              {"qfrc_actuator", array(d.qfrc_actuator, m.nv), derived},
              {"sensordata", array(d.sensordata, m.nsensordata), derived}};
    for (int id = 0; id < m.nsensor; ++id) {
      if (std::string name = name_of(mjOBJ_SENSOR, id); !name.empty())
        arrays.push_back({name, array(d.sensordata + m.sensor_adr[id], m.sensor_dim[id]), sensor});
    }
  }

  const mjModel* model_;
  std::unique_ptr<mjData, void (*)(mjData*)> data_;
  std::vector<double> earlier_qvel_;  // Before the latest frame.
};

/// By default MuJoCo writes a log into the working directory, and exits on an error.
void take_over_messages() {
  mju_user_warning = [](const char* text) {
    // `advance` reports instability itself.
    if (std::string_view(text).find("simulation is unstable") != std::string_view::npos) return;
    std::fprintf(stderr, "warning: MuJoCo: %s\n", text);
  };
  mju_user_error = [](const char* text) { throw Failure(std::string("MuJoCo: ") + text); };
}

/// Loads the plug-ins that are installed with the library, such as mujoco.pid.
void load_plugins() {
  Dl_info library{};
  if (::dladdr(reinterpret_cast<void*>(&mj_step), &library) == 0) return;
  const auto prefix = std::filesystem::canonical(library.dli_fname).parent_path().parent_path();
  mj_loadAllPluginLibraries((prefix / "bin/mujoco_plugin").c_str(), nullptr);
}

class MujocoPhysics final : public Physics {
 public:
  explicit MujocoPhysics(const char* file) {
    static std::once_flag once;
    std::call_once(once, [] {
      take_over_messages();
      load_plugins();
    });
    std::array<char, 1000> error{};
    model_.reset(mj_loadXML(file, nullptr, error.data(), error.size()));
    if (!model_) throw Failure(error.data());
  }

  std::unique_ptr<Simulation> simulate() const override {
    return std::make_unique<MujocoSimulation>(model_.get());
  }

 private:
  std::unique_ptr<mjModel, void (*)(mjModel*)> model_{nullptr, mj_deleteModel};
};

}  // namespace

extern "C" const MujocoModule rltrain_mujoco_module{
    [](const char* file) -> Physics* { return new MujocoPhysics(file); }};

}  // namespace rltrain
