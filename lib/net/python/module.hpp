#pragma once

#include "base/function_ref.hpp"
#include "net/fused/node.hpp"
#include "net/python/host.hpp"

namespace rltrain {

/// A torch layer's settings: the user's module, and where it runs.
struct PythonModule {
  std::shared_ptr<ModuleHost> host;
  std::string recipe;  // JSON, as torch_module.py describes.
  std::string label;   // For messages: layer 'eyes' (nets.py:Encoder).
  bool may_run;
  /// The `outline_of` the interface that the layer was built for, which may be a checkpoint's.
  std::string outline{};

  /// Equal recipes have equal ids, and so share one module in each process.
  std::uint64_t id() const { return std::hash<std::string>()(recipe); }
  /// An idle process that has the module. Throws UsageError unless `may_run`, and Failure if the
  /// code no longer fits `outline`.
  ModuleHost::Lease lease(ModuleProcess* preferred = nullptr) const;
  /// The module's output shape and its tensors.
  Value describe() const;
  /// Throws UsageError unless `may_run`.
  void require_trust() const;
  /// Runs `work`, and names the layer in any Failure.
  void blame(FunctionRef<void()> work) const;
};

/// A line for the output's shape, and one for each tensor's name and shape.
std::string outline_of(const Value& interface);

std::unique_ptr<fused::Node> make_python_node(const Layer& layer,
                                              const fused::NodeContext& context);

}  // namespace rltrain
