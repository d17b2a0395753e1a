#pragma once

#include "env/agents/environment.hpp"
#include "env/environment.hpp"

namespace rltrain {

/// The arrays through which a Python process takes its actions and returns its results, in memory
/// that both map. Each has a row for each of that process's environments, or with several agents
/// for each seat. rows.py is the other end.
class SharedStep {
 public:
  struct Sizes {
    std::size_t rows, actions, observations, constants, metrics;
  };

  /// Gives the memory file `descriptor` its size, and maps it. Throws Failure.
  SharedStep(int descriptor, Sizes sizes);
  SharedStep(const SharedStep&) = delete;
  SharedStep& operator=(const SharedStep&) = delete;
  ~SharedStep();

  /// Where each array lies, for Python.
  const Value& layout() const { return layout_; }

  /// `envs` are this process's environments, among those of `step`.
  void write_actions(const BatchStep& step, Range envs) const;
  /// Throws Failure for a DoneType beyond `highest`.
  void read_results(const BatchStep& step, Range envs, DoneType highest) const;

  void write_actions(const Turn& turn, Range envs) const;
  void read_results(const Turn& turn, Range envs) const;
  /// Reads only who acts next in one copy, which is the process's `own`-th.
  void read_next_turn(const Turn& turn, std::size_t env_index, std::size_t own) const;

  /// For the next reset of each environment.
  MatrixView<double> constants;
  /// Those of [env.metrics], for the previous episode of each environment.
  MatrixView<double> metrics;
  /// That episode's last info["is_success"], or NaN.
  MatrixView<double> successes;
  Matrix observations;

 private:
  /// Calls `place` with the name of each array, its view and its width.
  template <class Place>
  void for_each_array(const Sizes& sizes, Place place);

  std::span<char> memory_;
  Value layout_;
  /// With several agents, the first two use only as many rows as there are copies.
  MatrixView<std::uint8_t> active_, is_over_, has_turn_;
  Matrix actions_, final_observations_;
  MatrixView<double> rewards_;
  MatrixView<DoneType> dones_;
};

}  // namespace rltrain
