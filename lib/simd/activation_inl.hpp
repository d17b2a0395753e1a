// exp, the activations and their derivatives. Part of kernels.cpp.
//
// Highway's own Exp turns NaN into 0, and its Min and Max may drop one, which would hide a
// diverged policy. Everything here selects by comparison, which keeps a NaN.

namespace rltrain::simd::HWY_NAMESPACE {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
// x86's instructions are such comparisons: they yield their second operand if either is NaN.
HWY_INLINE Vector at_least(Vector x, float low) { return hn::Max(splat(low), x); }
HWY_INLINE Vector at_most(Vector x, float high) { return hn::Min(splat(high), x); }
#else
HWY_INLINE Vector at_least(Vector x, float low) {
  return hn::IfThenElse(x < splat(low), splat(low), x);
}
HWY_INLINE Vector at_most(Vector x, float high) {
  return hn::IfThenElse(x > splat(high), splat(high), x);
}
#endif

/// e^x = power × (1 + rest), with power = 2^n and |ln(1 + rest)| <= ln(2) / 2.
struct Exponential {
  Vector power;
  Vector rest;
};

/// For x in [-88, 88]; at -88 the power is 0.
HWY_INLINE Exponential split_exp(Vector x) {
  // Adding 1.5 × 2^23 rounds to an integer and leaves it, here with the exponent's bias, in the low
  // bits.
  const Vector rounder = splat(0x1.8p23F + 127);
  const Vector rounded = hn::MulAdd(x, splat(1.44269504F), rounder);
  const Vector n = rounded - rounder;
  // ln 2 in two parts, of which the first multiplies n exactly.
  const Vector r =
      hn::NegMulAdd(n, splat(1.42860682e-6F), hn::NegMulAdd(n, splat(0x1.62e4p-1F), x));
  constexpr float taylor[] = {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 1.0F / 2};
  Vector series = splat(1.0F / 5040);
#pragma GCC unroll 5
  for (const float coefficient : taylor) series = hn::MulAdd(series, r, splat(coefficient));
  const hn::RebindToUnsigned<decltype(tag)> bits;
  return {hn::BitCast(tag, hn::ShiftLeft<23>(hn::BitCast(bits, rounded))),
          hn::MulAdd(series, r * r, r)};
}

/// Saturates at e^88.
HWY_INLINE Vector exp(Vector x) {
  const auto [power, rest] = split_exp(at_most(at_least(x, -88), 88));
  return hn::MulAdd(power, rest, power);
}

/// e^x - 1 for x <= 0, exact near 0.
HWY_INLINE Vector exp_minus_one(Vector x) {
  const auto [power, rest] = split_exp(at_least(x, -30));
  return hn::MulAdd(power, rest, power - splat(1));
}

/// x P(x²) / Q(x²), a minimax fit that is within 4e-7 of tanh in float32. Its two short dependency
/// chains run several times as fast as the one long chain through exp.
HWY_INLINE Vector tanh(Vector x) {
  x = at_most(at_least(x, -8), 8);
  const Vector square = x * x;
  const auto quartic = [square](float c1, float c2, float c3, float c4) HWY_ATTR {
    const Vector high = hn::MulAdd(hn::MulAdd(splat(c4), square, splat(c3)), square, splat(c2));
    return hn::MulAdd(hn::MulAdd(high, square, splat(c1)), square, splat(1));
  };
  return x * quartic(0.134158597F, 3.53707888e-3F, 2.12993896e-5F, 1.43330313e-8F) /
         quartic(0.46749186F, 0.0260344923F, 3.35377291e-4F, 8.17189115e-7F);
}

HWY_INLINE Vector sigmoid(Vector x) { return splat(1) / (splat(1) + exp(hn::Neg(x))); }

template <Activation Kind>
HWY_INLINE Vector value_of(Vector x) {
  const auto negative = x < splat(0);
  switch (Kind) {
    case Activation::linear: break;
    case Activation::tanh: return tanh(x);
    case Activation::relu: return hn::IfThenZeroElse(negative, x);
    case Activation::relu6: return at_most(hn::IfThenZeroElse(negative, x), 6);
    case Activation::leaky_relu: return hn::IfThenElse(negative, splat(leaky_slope) * x, x);
    case Activation::elu: return hn::IfThenElse(negative, exp_minus_one(hn::Neg(hn::Abs(x))), x);
    case Activation::sigmoid: return sigmoid(x);
    case Activation::silu: return x * sigmoid(x);
    case Activation::gelu:
      return x * sigmoid(x * hn::MulAdd(splat(gelu_cubic), x * x, splat(gelu_linear)));
  }
  return x;
}

/// `saved` is the input where `derivative_needs_input`, and otherwise the output.
template <Activation Kind>
HWY_INLINE Vector derivative_of(Vector saved) {
  const Vector one = splat(1);
  const auto positive = saved > splat(0);
  // The derivative of x × sigmoid(u(x)).
  const auto gated = [&](Vector u, Vector du) HWY_ATTR {
    const Vector gate = sigmoid(u);
    return gate * hn::MulAdd(saved * du, one - gate, one);
  };
  switch (Kind) {
    case Activation::linear: break;
    case Activation::tanh: return hn::NegMulAdd(saved, saved, one);
    case Activation::relu: return hn::IfThenElseZero(positive, one);
    case Activation::relu6: return hn::IfThenElseZero(hn::And(positive, saved < splat(6)), one);
    case Activation::leaky_relu: return hn::IfThenElse(positive, one, splat(leaky_slope));
    case Activation::elu: return hn::IfThenElse(positive, one, saved + one);
    case Activation::sigmoid: return saved * (one - saved);
    case Activation::silu: return gated(saved, one);
    case Activation::gelu:
      return gated(saved * hn::MulAdd(splat(gelu_cubic), saved * saved, splat(gelu_linear)),
                   hn::MulAdd(splat(3 * gelu_cubic), saved * saved, splat(gelu_linear)));
  }
  return one;
}

/// Calls body.operator()<activation>(), so that no loop branches on the activation.
template <int Candidate = 0, class Body>
HWY_INLINE void dispatch_activation(Activation activation, Body body) {
  constexpr auto kind = static_cast<Activation>(Candidate);
  if constexpr (kind != Activation::gelu) {
    if (activation != kind) return dispatch_activation<Candidate + 1>(activation, body);
  }
  body.template operator()<kind>();
}

inline void activate(Activation activation, const float* x, std::span<float> y) {
  if (activation == Activation::linear && x == y.data()) return;
  dispatch_activation(activation, [=]<Activation Kind>() HWY_ATTR {
    for_each_vector(y.size(), [=](std::size_t at, auto io) HWY_ATTR {
      io.store(value_of<Kind>(io.load(x + at)), y.data() + at);
    });
  });
}

inline void activation_gradient(Activation activation, const float* saved, const float* gradient,
                                std::span<float> result) {
  dispatch_activation(activation, [=]<Activation Kind>() HWY_ATTR {
    for_each_vector(result.size(), [=](std::size_t at, auto io) HWY_ATTR {
      io.store(io.load(gradient + at) * derivative_of<Kind>(io.load(saved + at)),
               result.data() + at);
    });
  });
}

inline void exp_each(const float* x, std::span<float> result) {
  for_each_vector(result.size(), [=](std::size_t at, auto io) HWY_ATTR {
    io.store(exp(io.load(x + at)), result.data() + at);
  });
}

}  // namespace rltrain::simd::HWY_NAMESPACE
