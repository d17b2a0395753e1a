// The vector kernels, compiled once for each instruction set and chosen when the program runs.
// They take any size and alignment, allocate nothing, and pass a NaN on.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/matrix.hpp"
#include "simd/activation.hpp"

namespace rltrain::simd {

/// outputs = activation(sums), sums = inputs · weights + bias. A row's result does not depend on
/// the other rows, nor on how many there are.
struct Dense {
  ConstMatrix inputs;
  ConstMatrix weights;
  const float* bias = nullptr;
  Activation activation = Activation::linear;
  Matrix sums;
  Matrix outputs;  // May be `sums`.
};

/// An activation's slope at each element of a matrix, from its input or output
/// (`slope_needs_input`).
struct Slope {
  Activation activation = Activation::linear;
  const float* saved = nullptr;
};

/// What layer normalisation keeps for its gradient.
struct Normalized {
  Matrix standard;  // (inputs - mean) × scale
  float* scales;    // For each row, 1 / deviation.
  const float* weight;
};

/// Gates come in PyTorch's order. They start as the input's sums; the forward kernel leaves their
/// values there, and the backward one those sums' gradient.
struct LstmStep {
  Matrix gates;
  ConstMatrix cell_before;
  Matrix cell;
};

/// The same. The backward kernel also replaces `hidden_sums` by their gradient.
struct GruStep {
  Matrix gates;
  Matrix hidden_sums;
  ConstMatrix hidden_before;
};

/// What every optimizer step reads and writes, element by element.
struct StepBuffers {
  std::span<float> parameters;
  const float* gradient = nullptr;
  float* first = nullptr;   // The first moment, or momentum.
  float* second = nullptr;  // The second moment.
  float gradient_scale = 1;
  float shrink = 1;  // Decoupled weight decay multiplies the parameters by this.
};

struct AdamStep {
  float beta1, beta2, epsilon;
  float step_size;          // lr / (1 - beta1^t)
  float second_correction;  // 1 / sqrt(1 - beta2^t)
};

struct RmspropStep {
  float lr, decay;
  float inner_epsilon, outer_epsilon;  // The divisor is sqrt(second + inner) + outer.
};

struct SgdStep {
  float lr, momentum;
};

struct Kernels {
  const char* target;

  /// Weights are [in, out].
  void (*dense)(const Dense&);
  /// Weights are [out, in]: for so few outputs that they would leave a vector mostly empty.
  void (*narrow_dense)(const Dense&);
  /// c += a · b.
  void (*multiply_add)(ConstMatrix a, ConstMatrix b, Matrix c);
  /// c = (a · b) × slope, element by element.
  void (*multiply_by_slope)(ConstMatrix a, ConstMatrix b, const Slope& slope, Matrix c);
  /// c = aᵀ · b.
  void (*multiply_transposed)(ConstMatrix a, ConstMatrix b, Matrix c);
  void (*transpose)(ConstMatrix from, Matrix to);
  void (*sum_rows)(ConstMatrix matrix, std::span<float> sums);

  void (*layer_norm)(const Normalized&, ConstMatrix inputs, const float* bias, float epsilon,
                     Matrix sums);
  void (*layer_norm_gradient)(const Normalized&, ConstMatrix of_sums, Matrix of_inputs);
  void (*lstm)(const LstmStep&, ConstMatrix hidden_sums, Matrix hidden);
  /// The gradients of the state after the step become those of the state before it, leaving out
  /// what passes through the hidden sums.
  void (*lstm_gradient)(const LstmStep&, Matrix of_hidden, Matrix of_cell);
  void (*gru)(const GruStep&, Matrix hidden);
  void (*gru_gradient)(const GruStep&, Matrix of_hidden);

  void (*activate)(Activation, const float* x, std::span<float> result);
  /// result = gradient × the activation's slope, given its input or output (`slope_needs_input`).
  void (*activation_gradient)(Activation, const float* saved, const float* gradient,
                              std::span<float> result);
  void (*exp)(const float* x, std::span<float> result);
  float (*dot)(std::span<const float> x, const float* y);
  /// y = factor × x.
  void (*scale)(float factor, const float* x, std::span<float> y);
  void (*multiply_each)(const float* x, const float* y, std::span<float> result);
  void (*gather)(const float* from, const std::int32_t* indices, std::span<float> result);
  /// y = share × x + (1 - share) × y.
  void (*polyak_update)(float share, const float* x, std::span<float> y);
  /// y += factor × x.
  void (*add_scaled)(float factor, const float* x, std::span<float> y);

  void (*adam)(const StepBuffers&, const AdamStep&);
  void (*rmsprop)(const StepBuffers&, const RmspropStep&);
  void (*sgd)(const StepBuffers&, const SgdStep&);
};

/// For the best instruction set that this CPU has, or the one that RLTRAIN_VECTOR_TARGET names.
const Kernels& kernels();

/// For every compiled instruction set that this CPU has. Not safe beside other threads.
std::vector<const Kernels*> kernels_of_every_target();

}  // namespace rltrain::simd
