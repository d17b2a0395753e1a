#pragma once

namespace rltrain {

enum class Activation { linear, tanh, relu, relu6, leaky_relu, elu, sigmoid, silu, gelu };

/// leaky_relu's slope below zero.
inline constexpr float leaky_slope = 0.01F;

// GELU in its tanh form is x × sigmoid(x × (gelu_linear + gelu_cubic × x²)).
inline constexpr float gelu_linear = 1.59576912F;  // 2 sqrt(2 / pi)
inline constexpr float gelu_cubic = gelu_linear * 0.044715F;

/// Whether the derivative is computed from the activation's input. Otherwise it uses the output.
constexpr bool derivative_needs_input(Activation activation) {
  return activation == Activation::silu || activation == Activation::gelu;
}

}  // namespace rltrain
