#include "net/torch_module.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "base/os/module.hpp"
#include "config/key_error.hpp"

namespace rltrain {
namespace {

/// This process's local rank, from MPICH, Open MPI or Slurm.
std::size_t local_rank() {
  for (const char* name : {"MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"}) {
    if (const char* value = std::getenv(name)) return std::strtoul(value, nullptr, 10);
  }
  return 0;
}

}  // namespace

const TorchModule& torch_module() {
  static const TorchModule* const module = [] {
    // Each worker must stay one thread. These libraries read their thread limits as they load.
    for (const char* limit : {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"}) {
      ::setenv(limit, "1", 1);
    }
    return static_cast<const TorchModule*>(module_symbol("torch", "rltrain_torch_module"));
  }();
  return *module;
}

Device* find_device(const std::string& device) {
  if (device == "cpu") return nullptr;
  if (device == "cpu:0") return torch_module().open_device(std::nullopt);
  const auto refuse = [&](const std::string& cause) {
    throw KeyError("network.device", fmt::format("there is no {} here: {}", device, cause),
                   "set network.device to \"cpu\"; docs/gpu.md says how to build for CUDA");
  };
  if (!torch_module().has_cuda())
    refuse("this libtorch was built without CUDA, or finds no driver");
  const std::size_t count = torch_module().gpu_count();
  const std::size_t colon = device.find(':');
  const std::size_t gpu = colon != std::string::npos
                              ? std::stoul(device.substr(colon + 1))
                              : local_rank() % std::max<std::size_t>(count, 1);
  if (gpu >= count) refuse(fmt::format("CUDA shows {} GPUs", count));
  return torch_module().open_device(gpu);
}

std::unique_ptr<Engine> make_torch_engine(const Graph& graph, const std::string& device) {
  return std::unique_ptr<Engine>(torch_module().make_engine(graph, find_device(device)));
}

}  // namespace rltrain
