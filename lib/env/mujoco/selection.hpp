#pragma once

#include "base/matrix.hpp"
#include "env/mujoco/physics.hpp"

namespace rltrain {

/// Some numbers of a simulation: one of its arrays or sensors, or a slice of one.
struct Selection {
  std::size_t array;  // In Simulation::arrays.
  Range range;

  std::span<double> of(const Simulation& body) const { return range.of(body.arrays[array].values); }
};

/// `text` is NAME, NAME[i] or NAME[i:j], with Python's meaning. Throws KeyError about `key` for an
/// unknown name, and for a slice that is empty or out of range.
Selection select(const Simulation& body, const std::string& text, const std::string& key);

}  // namespace rltrain
