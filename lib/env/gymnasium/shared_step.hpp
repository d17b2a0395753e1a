#pragma once

#include "env/environment.hpp"

namespace rltrain {

/// The arrays through which a Python process takes its actions and returns its results, in memory
/// that both map. Each has a row for each of that process's seats; an array that is by copy uses
/// only its first rows. rows.py is the other end.
class SharedStep {
 public:
  struct Sizes {
    std::size_t rows, actions, observations, constants, metrics;
  };

  /// Extends the memory file `descriptor`, and maps the new part. Throws Failure.
  SharedStep(int descriptor, Sizes sizes);
  SharedStep(const SharedStep&) = delete;
  SharedStep& operator=(const SharedStep&) = delete;
  ~SharedStep();

  /// Where each array lies, for Python.
  const Value& layout() const { return layout_; }

  /// Counts a step that Python must take. After an answer, Python watches that count for a moment,
  /// which spares a cheap step the socket's system calls.
  void ring() const;
  /// Whether Python was watching, and has taken the step within a moment. If not, Request::step
  /// has it finish the step, and reports any error.
  bool is_answered_soon() const;

  // Each takes this process's slice of a step.
  void write_actions(const BatchStep& step) const;
  /// Throws Failure for a DoneType beyond `highest`, unless one of several agents is abandoned.
  void read_results(const BatchStep& step, DoneType highest) const;
  /// Reads only who acts next in one copy, and what they observe.
  void read_next_turn(std::size_t env_index, const BatchStep& step) const;
  /// Reads the results of Bridge::Request::truncate, for the agents that Python reports on.
  void read_truncations(std::size_t env_index, const BatchStep& step) const;

  /// By copy, for its next reset.
  MatrixView<double> constants;
  /// By seat: the values of [env.metrics] in the previous episode.
  MatrixView<double> metrics;
  /// By copy: that episode's last info["is_success"], or NaN.
  MatrixView<double> successes;

 private:
  /// Calls `place` with the name of each array, its view and its width.
  template <class Place>
  void for_each_array(const Sizes& sizes, Place place);

  std::span<char> memory_;
  Value layout_;
  MatrixView<std::uint8_t> active_, endings_, has_turn_;
  MatrixView<std::uint32_t> bell_;  // Its first row: steps rung, steps taken, and 1 while watching.
  Matrix actions_, observations_, final_observations_;
  MatrixView<double> rewards_;
  MatrixView<DoneType> dones_;
};

}  // namespace rltrain
