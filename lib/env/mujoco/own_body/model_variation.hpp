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

  /// Whether `word` is a KIND.
  static bool is_kind(const std::string& word);
  /// Returns where to write the constant's value, or null if its name starts with no kind of
  /// MuJoCo's objects. Throws KeyError if it matches no parameter, or one that another pattern
  /// sets, or its range is not physical.
  double* add(const VariedConstant& constant);
  /// Gives `body` the current values. It must then be restarted or loaded.
  void apply(Simulation& body);

 private:
  /// In the order in which they apply, so that an object's own name overrides a pattern.
  enum class Effect { sets_matches, sets_one, scales };

  struct Constant {
    std::string name;
    Effect effect;
    std::vector<std::size_t> parameters{};
    double value = 0;
  };

  const ModelInfo& model_;
  std::deque<Constant> constants_;
  std::vector<std::pair<std::size_t, double>> applied_;
};

}  // namespace rltrain
