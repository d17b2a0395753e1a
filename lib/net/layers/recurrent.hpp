// What the encoder shares with the recurrent cells.
#pragma once

#include <string>

#include "net/export/onnx_layer.hpp"

namespace rltrain {

/// Adds weight_ih, weight_hh, bias_ih and bias_hh, with `suffix` after each name.
void add_cell_parameters(Layer& layer, const std::string& suffix, std::size_t gate_width,
                         std::size_t input_width, std::size_t units);

/// Exports one LSTM step, whose four parameters start at index `first`. Both `state` and the result
/// are h and c side by side.
std::string export_lstm_step(const onnx_data::OnnxLayer& onnx, std::size_t first,
                             const std::string& input, const std::string& state);
/// Writes one LSTM step as C code, which updates `state` in place.
void write_lstm_step(const CLayer& c, std::size_t first, const std::string& input,
                     const std::string& state);

}  // namespace rltrain
