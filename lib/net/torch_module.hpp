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
  /// libtorch's CPU device if `gpu` is unset. It lasts as long as the process.
  Device* (*open_device)(std::optional<std::size_t> gpu);
  /// `device` is null for the host. The caller owns the result.
  Engine* (*make_engine)(const Graph& graph, Device* device);
};

/// Opens libtorch on the first call. Throws Failure.
const TorchModule& torch_module();

/// The device that a `network.device` names: null for the host. Throws KeyError if it is absent.
Device* find_device(const std::string& device);

std::unique_ptr<Engine> make_torch_engine(const Graph& graph, const std::string& device = "cpu");

}  // namespace rltrain
