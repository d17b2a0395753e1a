// Built as a loadable module: see base/os/module.hpp.
#include <dlfcn.h>

#include <filesystem>
#include <mutex>

#include "env/mujoco/module/read_info.hpp"
#include "env/mujoco/module/simulation.hpp"

namespace rltrain {
namespace {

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

mjModel* compile(const char* file) {
  static std::once_flag once;
  std::call_once(once, [] {
    take_over_messages();
    load_plugins();
  });
  std::array<char, 1000> error{};
  mjModel* model = mj_loadXML(file, nullptr, error.data(), error.size());
  if (model == nullptr) throw Failure(error.data());
  return model;
}

class MujocoPhysics final : public Physics {
 public:
  explicit MujocoPhysics(const char* file)
      : model_(compile(file), mj_deleteModel), parameters_(*model_) {
    info = read_info(*model_);
    info.parameters = parameters_.list();
  }

  std::unique_ptr<Simulation> simulate() const override {
    return std::make_unique<MujocoSimulation>(model_.get(), info, parameters_);
  }

 private:
  std::unique_ptr<mjModel, void (*)(mjModel*)> model_;
  ModelParameters parameters_;
};

}  // namespace

extern "C" const MujocoModule rltrain_mujoco_module{
    [](const char* file) -> Physics* { return new MujocoPhysics(file); }};

}  // namespace rltrain
