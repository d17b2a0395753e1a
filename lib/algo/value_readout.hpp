#pragma once

#include <functional>

#include "base/matrix.hpp"
#include "base/text/strings.hpp"

namespace rltrain {

/// How to read an observation's value from a trained network, for `policy.value` in Python.
struct ValueReadout {
  /// The heads to compute.
  Names heads;
  /// Whether the heads read the action, which is then the greedy action, scaled to [-1, 1].
  bool reads_actions = false;
  /// One row's value, from the outputs of `heads` and that row's action mask.
  std::function<float(std::span<const ConstMatrix> outputs, std::size_t row,
                      std::span<const float> mask)>
      value;
};

/// The minimum over scalar heads: V(s), or min Q(s, a) over an ensemble.
inline ValueReadout lowest_of(Names heads, bool reads_actions) {
  return {std::move(heads), reads_actions,
          [](std::span<const ConstMatrix> outputs, std::size_t row, std::span<const float>) {
            float lowest = outputs.front().data[row];
            for (const ConstMatrix& output : outputs) lowest = std::min(lowest, output.data[row]);
            return lowest;
          }};
}

}  // namespace rltrain
