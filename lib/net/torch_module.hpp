// What the torch module exports.
#pragma once

#include <memory>

#include "net/engine.hpp"
#include "net/graph.hpp"

namespace rltrain {

struct TorchModule {
  const char* version;
  bool (*has_cuda)();
  std::size_t (*gpu_count)();
  /// Whether the module's own layer table has a row of this name.
  bool (*has_layer_kind)(std::string_view name);
  /// The engine runs on the CPU if `gpu` is unset. The caller owns the result.
  Engine* (*make_engine)(const Graph& graph, std::optional<std::size_t> gpu);
};

/// Opens libtorch on the first call. Throws Failure.
const TorchModule& torch_module();

/// The GPU that a `network.device` means here, if any. Throws KeyError if it is not there.
std::optional<std::size_t> gpu_for(const std::string& device);

std::unique_ptr<Engine> make_torch_engine(const Graph& graph, const std::string& device = "cpu");

}  // namespace rltrain
