#include "simd/kernels.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <numbers>
#include <type_traits>
#include <utility>

#include "base/error.hpp"
#include "base/text/strings.hpp"

// Highway includes this file again for each target; the *_inl.hpp files have no guards for that
// reason. Tiles are arrays of vectors, which scalable targets cannot form, and newer x86 targets
// add nothing for float32.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/kernels.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>

// GCC leaves a long lambda as a call, which passes its vectors through memory.
#undef INLINE_LAMBDA
#define INLINE_LAMBDA HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
#include "simd/vector_inl.hpp"
#include "simd/activation_inl.hpp"
#include "simd/tile_inl.hpp"
#include "simd/blocking_inl.hpp"
#include "simd/matrix_inl.hpp"
#include "simd/bf16_inl.hpp"
#include "simd/narrow_inl.hpp"
#include "simd/image_inl.hpp"
#include "simd/transpose_inl.hpp"
#include "simd/norm_inl.hpp"
#include "simd/column_norm_inl.hpp"
#include "simd/cell_inl.hpp"
#include "simd/attention_inl.hpp"
#include "simd/categorical_inl.hpp"
#include "simd/observation_inl.hpp"
#include "simd/optimizer_inl.hpp"
// clang-format on

namespace rltrain::simd::HWY_NAMESPACE {

const Kernels* table() {
  static const Kernels kernels{.target = hwy::TargetName(HWY_TARGET),
                               .products = products<Float32>,
                               .bf16 = bf16_kernels(),
                               .narrow_dense = narrow_dense,
                               .transpose = transpose,
                               .sum_rows = sum_rows,
                               .scatter_add = scatter_add,
                               .decode_pixels = decode_pixels,
                               .layer_norm = layer_norm,
                               .layer_norm_gradient = layer_norm_gradient,
                               .column_moments = column_moments,
                               .batch_norm = batch_norm,
                               .batch_norm_gradient = batch_norm_gradient,
                               .normalize_columns = normalize_columns,
                               .l1_norm = l1_norm,
                               .l1_norm_gradient = l1_norm_gradient,
                               .lstm = lstm,
                               .lstm_gradient = lstm_gradient,
                               .gru = gru,
                               .gru_gradient = gru_gradient,
                               .mingru = mingru,
                               .mingru_gradient = mingru_gradient,
                               .self_attention = self_attention,
                               .self_attention_gradient = self_attention_gradient,
                               .softmax = softmax,
                               .sample_choices = sample_choices,
                               .softmax_gradient = softmax_gradient,
                               .sin_cos = sin_cos,
                               .standardize = standardize,
                               .add_deviations = add_deviations,
                               .activate = activate,
                               .activation_gradient = activation_gradient,
                               .exp = exp_each,
                               .dot = dot,
                               .scale = scale,
                               .multiply_each = multiply_each,
                               .polyak_update = polyak_update,
                               .add_scaled = add_scaled,
                               .adam = adam,
                               .rmsprop = rmsprop,
                               .sgd = sgd};
  return &kernels;
}

}  // namespace rltrain::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rltrain::simd {

HWY_EXPORT(table);

const Kernels& kernels() {
  static const Kernels* const chosen = [] {
    const char* wanted = std::getenv("RLTRAIN_VECTOR_TARGET");
    if (wanted == nullptr || *wanted == '\0') return HWY_DYNAMIC_DISPATCH(table)();
    const std::vector<const Kernels*> all = kernels_of_every_target();
    Names names;
    for (const Kernels* each : all) names.emplace_back(each->target);
    if (const auto position = find_name(names, wanted)) return all[*position];
    throw UsageError(std::string("RLTRAIN_VECTOR_TARGET is '") + wanted + "', but this CPU has " +
                     join(names));
  }();
  return *chosen;
}

std::vector<const Kernels*> kernels_of_every_target() {
  std::vector<const Kernels*> all;
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    all.push_back(HWY_DYNAMIC_DISPATCH(table)());
  }
  hwy::SetSupportedTargetsForTest(0);
  return all;
}

}  // namespace rltrain::simd
#endif
