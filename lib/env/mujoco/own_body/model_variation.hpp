#pragma once

#include <deque>

#include "env/mujoco/physics.hpp"
#include "env/variation.hpp"

namespace rltrain {

/// The constants of one simulation that are parameters of its model. A name is
/// KIND.PATTERN.PROPERTY to set every match to the value, or ends in _scale to multiply them by it.
class ModelVariation {
 public:
  explicit ModelVariation(const ModelInfo& model) : model_(model) {}

  /// Returns where to write the constant's value, or null if its name starts with no kind of
  /// MuJoCo's objects. Throws KeyError if it matches no parameter, or its range is not physical.
  double* add(const VariedConstant& constant);
  /// Gives `body` the current values. It must then be restarted or loaded.
  void apply(Simulation& body);

 private:
  struct Constant {
    std::vector<std::size_t> parameters;
    bool is_scale;
    double value = 0;
  };

  const ModelInfo& model_;
  std::deque<Constant> constants_;
  std::vector<std::pair<std::size_t, double>> applied_;
};

}  // namespace rltrain
