// How a config names numbers of a simulation.
#pragma once

#include <deque>
#include <map>

#include "base/matrix.hpp"
#include "base/text/strings.hpp"
#include "env/mujoco/physics.hpp"

namespace rltrain {

inline std::string option_key(const std::string& option) { return "env.options." + option; }

/// One named array, or a slice of it.
struct Selection {
  std::span<double> values;
  const NamedArray& array;
  std::size_t first;  // In `array`.

  /// Such as "qpos[7] (knee)".
  std::string label(std::size_t i) const;
};

/// The arrays of one simulation. It notes what must be computed for those that are selected.
class Catalog {
 public:
  struct Needs {
    Stage stage = Stage::state;
    bool sensors = false, body_forces = false;
  };

  explicit Catalog(const Simulation& body) : arrays_(body.arrays.begin(), body.arrays.end()) {}

  /// Adds an array, unless one of the model's sensors has its name.
  void offer(NamedArray array);
  /// Gives the error for any of `names` a hint.
  void explain_absence(const Names& names, const std::string& hint);

  /// `text` is NAME, NAME[i] or NAME[i:j], with Python's meaning. Throws KeyError about `option`
  /// for an unknown name, and for a slice that is empty or out of range.
  Selection select(const std::string& text, const std::string& option);
  const Needs& needs() const { return needs_; }

 private:
  const NamedArray& find(const std::string& name, const std::string& key) const;

  std::deque<NamedArray> arrays_;
  std::map<std::string, std::string> hints_;
  Needs needs_;
};

}  // namespace rltrain
