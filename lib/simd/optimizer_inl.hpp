// Optimizer steps, each one pass over the parameters. Part of kernels.cpp.

namespace rltrain::simd::HWY_NAMESPACE {

/// parameter = shrink × parameter - rate × direction(gradient, offset, io)
template <class Direction>
HWY_INLINE void optimizer_step(OptimizerBuffers buffers, float rate, Direction direction) {
  for_each_vector(buffers.parameters.size(), [=](std::size_t at, auto io) HWY_ATTR {
    const Vector gradient = splat(buffers.gradient_scale) * io.load(buffers.gradient + at);
    const Vector update = direction(gradient, at, io);
    float* const parameter = buffers.parameters.data() + at;
    io.store(hn::NegMulAdd(splat(rate), update, splat(buffers.shrink) * io.load(parameter)),
             parameter);
  });
}

/// Stores and returns average = keep × average + weight × sample.
template <class Io>
HWY_INLINE Vector update_average(float* average, float keep, float weight, Vector sample, Io io) {
  const Vector updated = hn::MulAdd(splat(keep), io.load(average), splat(weight) * sample);
  io.store(updated, average);
  return updated;
}

inline void adam(const OptimizerBuffers& buffers, const AdamStep& step) {
  optimizer_step(
      buffers, step.step_size, [buffers, step](Vector g, std::size_t at, auto io) HWY_ATTR {
        const Vector first =
            update_average(buffers.first_moment + at, step.beta1, 1 - step.beta1, g, io);
        const Vector second =
            update_average(buffers.second_moment + at, step.beta2, 1 - step.beta2, g * g, io);
        return first /
               hn::MulAdd(hn::Sqrt(second), splat(step.second_correction), splat(step.epsilon));
      });
}

inline void rmsprop(const OptimizerBuffers& buffers, const RmspropStep& step) {
  optimizer_step(buffers, step.lr, [buffers, step](Vector g, std::size_t at, auto io) HWY_ATTR {
    const Vector second =
        update_average(buffers.second_moment + at, step.decay, 1 - step.decay, g * g, io);
    return g / (hn::Sqrt(second + splat(step.inner_epsilon)) + splat(step.outer_epsilon));
  });
}

inline void sgd(const OptimizerBuffers& buffers, const SgdStep& step) {
  optimizer_step(buffers, step.lr, [buffers, step](Vector g, std::size_t at, auto io) HWY_ATTR {
    return update_average(buffers.first_moment + at, step.momentum, 1, g, io);
  });
}

}  // namespace rltrain::simd::HWY_NAMESPACE
