// The [network] table.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "bridge/settings.hpp"
#include "net/layer_options.hpp"
#include "net/layers/table.hpp"
#include "net/shorthand/item_sets.hpp"

namespace rltrain {

enum class Backend { automatic, fused, torch };

const Names& backend_names();

struct NamedLayer {
  std::string name;
  std::shared_ptr<LayerOptions> options;
};

/// Reads one entry of `network.layers`, under any name. Throws KeyError.
NamedLayer read_layer(const std::string& name, const Value& entry);
/// Reads the value of `network.layers`. Throws KeyError.
std::vector<NamedLayer> read_layers(const Value& table);

struct NetworkOptions : Options {
  Backend backend = Backend::automatic;
  std::string device = "cpu";
  std::optional<std::string> precision;
  std::optional<std::size_t> chunk;
  std::optional<std::vector<std::size_t>> hidden;
  Activation activation = Activation::tanh;
  std::optional<bool> shared, cnn, layer_norm, per_pixel_norm;
  std::optional<std::size_t> blocks, block_size, block_expansion;
  std::optional<std::string> block_norm;
  ItemOptions items;
  std::string memory = "none";
  std::optional<std::size_t> memory_size, memory_layers;
  std::optional<std::vector<NamedLayer>> layers;
  std::optional<std::string> python;

  // The next two are not config keys.
  std::string fallback_python = default_python;  // The interpreter if `python` is unset.
  bool may_run_code = true;                      // False in a checkpoint that is not trusted.

  /// Identifies the user's code that the layers run. Empty if there is none.
  std::string foreign_code() const;

  bool uses_torch() const { return backend == Backend::torch || device != "cpu"; }

  void declare(Fields& fields) override;
  void validate(const std::string& path) const override;
};

}  // namespace rltrain
