// The [network] table.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "config/family.hpp"
#include "simd/activation.hpp"

namespace rltrain {

enum class Backend { automatic, fused, torch };

const Names& backend_names();
const Names& activation_names();

/// One entry of [network.layers].
struct LayerOptions : KindOptions {
  std::string input;
  std::optional<std::size_t> size;
  Activation activation = Activation::linear;
  std::optional<double> gain;

  void declare_keys(Fields& fields) override;
};

const Family& layer_kinds();

struct NamedLayer {
  std::string name;
  std::shared_ptr<LayerOptions> options;
};

struct NetworkOptions : Options {
  Backend backend = Backend::automatic;
  std::string device = "cpu";
  std::optional<std::vector<std::size_t>> hidden;
  Activation activation = Activation::tanh;
  std::optional<std::vector<NamedLayer>> layers;

  void declare(Fields& fields) override;
};

}  // namespace rltrain
