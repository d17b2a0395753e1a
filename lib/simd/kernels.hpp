// The vector kernels, compiled once for each instruction set and chosen when the program runs.
// They take any size and alignment, allocate nothing, and propagate NaN.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/matrix.hpp"
#include "simd/activation.hpp"

namespace rltrain::simd {

/// preactivations = inputs · weights + bias, and outputs = activation(preactivations). A row's
/// result does not depend on the other rows, nor on how many there are.
struct Dense {
  ConstMatrix inputs;
  ConstMatrix weights;
  const float* bias = nullptr;
  Activation activation = Activation::linear;
  Matrix preactivations;
  Matrix outputs;  // May be `preactivations`.
};

/// An activation's derivative at each element of a matrix. `saved` is the activation's input if
/// `derivative_needs_input`, and otherwise its output.
struct ActivationDerivative {
  Activation activation = Activation::linear;
  const float* saved = nullptr;
};

/// A matrix whose element (i, k) is data[rows[i] + columns[k]], such as the patches of an image.
struct IndexedMatrix {
  const float* data;
  std::span<const std::int32_t> rows, columns;
};

/// What layer normalisation keeps for its gradient.
struct LayerNormBuffers {
  Matrix normalized;  // (inputs - mean) × scale
  float* scales;      // For each row, 1 / sqrt(variance + epsilon).
  const float* weight;
};

/// Batch normalisation's statistics and weights, one for each column.
struct BatchNorm {
  const float *mean, *variance, *weight;
  float epsilon;
  Matrix scratch;  // [3, columns]
};

/// Gates come in PyTorch's order. `gates` starts as input · weight_ih + bias_ih. The forward kernel
/// overwrites it with the gates' values, and the backward kernel with the gradient of their
/// pre-activations.
struct LstmStep {
  Matrix gates;
  ConstMatrix previous_cell;
  Matrix cell;
};

/// `gates` is as in LstmStep. `hidden_gates` starts as hidden · weight_hh + bias_hh, and the
/// backward kernel replaces it by its gradient.
struct GruStep {
  Matrix gates;
  Matrix hidden_gates;
  ConstMatrix previous_hidden;
};

/// One step of a batch of sequences. `gates` starts as the pre-activations of the candidate, the
/// update gate and the highway gate, and is overwritten as in LstmStep.
struct MinGruStep {
  ConstMatrix inputs;
  const std::uint8_t* starts;  // For each row, whether the previous state is replaced by zeros.
  Matrix gates;
  Matrix hidden;
  /// A row for each sequence, updated in place: the state in the forward kernel, and the state's
  /// gradient in the backward kernel.
  Matrix carried;
};

/// A batch of categorical distributions, with a row for each choice and a column for each
/// distribution.
struct Categoricals {
  Matrix logs;  // The log-probabilities.
  Matrix probabilities;
  float* entropies;
};

/// For each distribution, a choice and a loss's derivative with respect to its log-probability; and
/// the derivative with respect to every entropy.
struct CategoricalGrads {
  const float* choices;
  const float* log_probabilities;
  float entropy;
};

/// Multi-head self-attention within one set of N items, each W wide.
struct SelfAttention {
  ConstMatrix projections;  // [N, 3 W]: each item's query, key and value.
  /// [heads × N, N]: for each head, a row for each key and a column for each query. The forward
  /// kernel writes it.
  Matrix weights;
  Matrix scratch;  // [3 W, N]
};

/// clamp((x - mean) × scale, -limit, limit), for each of a row's first columns.
struct Standardization {
  std::span<const float> means;
  const float* scales;
  float limit;
};

/// What every optimizer step reads and writes, element by element.
struct OptimizerBuffers {
  std::span<float> parameters;
  const float* gradient = nullptr;
  float* first_moment = nullptr;  // For SGD, the momentum.
  float* second_moment = nullptr;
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
  float inner_epsilon, outer_epsilon;  // The divisor is sqrt(second moment + inner) + outer.
};

struct SgdStep {
  float lr, momentum;
};

/// The GEMM kernels of one precision. Each accumulates in float32, in order along the depth (k).
struct Products {
  /// Weights are [in, out].
  void (*dense)(const Dense&);
  /// c += a · b.
  void (*multiply_add)(ConstMatrix a, ConstMatrix b, Matrix c);
  /// c = (a · b) × derivative, element by element.
  void (*multiply_by_derivative)(ConstMatrix a, ConstMatrix b,
                                 const ActivationDerivative& derivative, Matrix c);
  /// c = aᵀ · b.
  void (*multiply_transposed)(ConstMatrix a, ConstMatrix b, Matrix c);
  /// c = initial + a · b. `initial` is c itself, or one row that is broadcast.
  void (*multiply_indexed)(const IndexedMatrix& a, ConstMatrix b, ConstMatrix initial, Matrix c);
};

/// Each element of an operand holds two bfloat16 numbers that are neighbours along the depth, so
/// the operand is half as deep. The `pair_` kernels round to nearest, and pad an odd depth with 0.
struct Bf16Kernels {
  Products products;
  void (*pair_columns)(ConstMatrix from, Matrix pairs);
  void (*pair_rows)(ConstMatrix from, Matrix pairs);
};

struct Kernels {
  const char* target;

  Products products;
  std::optional<Bf16Kernels> bf16;  // Unset if the CPU cannot multiply bfloat16.
  /// `dense` for weights that are [out, in]. It is faster when the outputs are too few to fill a
  /// vector.
  void (*narrow_dense)(const Dense&);
  void (*transpose)(ConstMatrix from, Matrix to);
  void (*sum_rows)(ConstMatrix matrix, std::span<float> sums);
  /// Adds row i to the floats from `to` + offsets[i] on. These places may overlap.
  void (*scatter_add)(ConstMatrix rows, const std::int32_t* offsets, float* to);
  /// Reads bytes as [pixels, channels], and writes byte / 255 as [channels, pixels].
  void (*decode_pixels)(const std::uint8_t* bytes, Matrix planes);

  void (*layer_norm)(const LayerNormBuffers&, ConstMatrix inputs, const float* bias, float epsilon,
                     Matrix outputs);
  void (*layer_norm_gradient)(const LayerNormBuffers&, ConstMatrix output_gradient,
                              Matrix input_gradient);
  /// Each column's mean, and its variance without Bessel's correction.
  void (*column_moments)(ConstMatrix inputs, float* mean, float* variance);
  void (*batch_norm)(const BatchNorm&, ConstMatrix inputs, const float* bias, Matrix outputs);
  /// Overwrites the outputs' gradient with the inputs'. With `uses_batch`, the statistics are those
  /// of `inputs`, and the gradient passes through them.
  void (*batch_norm_gradient)(const BatchNorm&, ConstMatrix inputs, bool uses_batch,
                              Matrix gradient, float* weight_gradient, float* bias_gradient);
  /// Divides each column by its length, or by `least_length` if that is larger.
  void (*normalize_columns)(Matrix matrix, float least_length);
  /// Divides each row by its mean absolute value + epsilon, and writes the reciprocals to `scales`.
  void (*l1_norm)(ConstMatrix inputs, float epsilon, float* scales, Matrix outputs);
  /// Overwrites the outputs' gradient with the inputs' gradient.
  void (*l1_norm_gradient)(ConstMatrix outputs, const float* scales, Matrix gradient);
  void (*lstm)(const LstmStep&, ConstMatrix hidden_gates, Matrix hidden);
  /// Overwrites the gradients of the next state with the gradients of the previous state, without
  /// the term that passes through weight_hh. `gru_gradient` does the same.
  void (*lstm_gradient)(const LstmStep&, Matrix hidden_gradient, Matrix cell_gradient);
  void (*gru)(const GruStep&, Matrix hidden);
  void (*gru_gradient)(const GruStep&, Matrix hidden_gradient);
  void (*mingru)(const MinGruStep&, Matrix outputs);
  /// Overwrites the outputs' gradient with the inputs' gradient along the highway.
  void (*mingru_gradient)(const MinGruStep&, Matrix gradient);

  /// `offsets` are added to the scores, and -infinity hides a key. They are laid out as the
  /// weights, for all heads or for one that all share, or have no rows. `outputs` is [N, W].
  void (*self_attention)(const SelfAttention&, ConstMatrix offsets, Matrix outputs);
  /// `score_gradient` is laid out as the weights.
  void (*self_attention_gradient)(const SelfAttention&, ConstMatrix output_gradient,
                                  Matrix score_gradient, Matrix projection_gradient);

  /// Fills the batch from logits, which `logs` holds at first.
  void (*softmax)(const Categoricals&);
  /// Replaces each distribution's uniform draw from [0, 1) with a choice.
  void (*sample_choices)(const Categoricals&, float* draws);
  void (*softmax_gradient)(const Categoricals&, const CategoricalGrads&, Matrix logit_gradient);

  void (*sin_cos)(std::span<const double> angles, double* sines, double* cosines);
  /// `to` may be `from`.
  void (*standardize)(const Standardization&, ConstMatrix from, Matrix to);
  /// For each of the first columns, adds Σ(x - mean) to `sums` and Σ(x - mean)² to `squares`.
  void (*add_deviations)(ConstMatrix rows, std::span<const double> mean, double* sums,
                         double* squares);

  void (*activate)(Activation, const float* x, std::span<float> result);
  /// result = gradient × the activation's derivative. `saved` is as in ActivationDerivative.
  void (*activation_gradient)(Activation, const float* saved, const float* gradient,
                              std::span<float> result);
  void (*exp)(const float* x, std::span<float> result);
  float (*dot)(std::span<const float> x, const float* y);
  /// y = factor × x.
  void (*scale)(float factor, const float* x, std::span<float> y);
  void (*multiply_each)(const float* x, const float* y, std::span<float> result);
  /// y = tau × x + (1 - tau) × y.
  void (*polyak_update)(float tau, const float* x, std::span<float> y);
  /// y += factor × x.
  void (*add_scaled)(float factor, const float* x, std::span<float> y);

  void (*adam)(const OptimizerBuffers&, const AdamStep&);
  void (*rmsprop)(const OptimizerBuffers&, const RmspropStep&);
  void (*sgd)(const OptimizerBuffers&, const SgdStep&);
};

/// The kernels for this CPU's best instruction set, or the one that RLTRAIN_VECTOR_TARGET names.
const Kernels& kernels();

/// The kernels for every compiled instruction set that this CPU has. Not thread-safe.
std::vector<const Kernels*> kernels_of_every_target();

}  // namespace rltrain::simd
