// Categorical distributions, one in each lane. Part of kernels.cpp.

namespace rltrain::simd::HWY_NAMESPACE {

/// Calls body(load, store) for each vector of distributions. Both take a pointer to the first
/// distribution's element.
template <class Body>
HWY_INLINE void for_each_distribution(const Categoricals& batch, Body body) {
  for_each_vector(batch.logs.columns, [&](std::size_t at, auto io) INLINE_LAMBDA {
    body([=](const float* from) INLINE_LAMBDA { return io.load(from + at); },
         [=](Vector v, float* to) INLINE_LAMBDA { io.store(v, to + at); });
  });
}

inline void softmax(const Categoricals& batch) {
  const auto [logs, probabilities, entropies] = batch;
  for_each_distribution(batch, [=](auto load, auto store) INLINE_LAMBDA {
    Vector largest = load(logs.data), total = splat(0), entropy = splat(0);
    for (std::size_t i = 1; i < logs.rows; ++i)
      largest = hn::Max(largest, load(logs.row(i).data()));
    for (std::size_t i = 0; i < logs.rows; ++i) {
      const Vector weight = exp(load(logs.row(i).data()) - largest);
      store(weight, probabilities.row(i).data());
      total = total + weight;
    }
    // Highway's Log drops a NaN, which the product brings back.
    const Vector log_total = hn::MulAdd(total, splat(0), hn::Log(tag, total));
    const Vector share = splat(1) / total;
    for (std::size_t i = 0; i < logs.rows; ++i) {
      const Vector log = load(logs.row(i).data()) - largest - log_total;
      const Vector probability = load(probabilities.row(i).data()) * share;
      store(log, logs.row(i).data());
      store(probability, probabilities.row(i).data());
      entropy = hn::NegMulAdd(probability, log, entropy);
    }
    store(entropy, entropies);
  });
}

// It picks the last possible choice whose predecessors' total probability is at most the draw. So
// rounding never yields a choice that is impossible.
inline void sample_choices(const Categoricals& batch, float* draws) {
  const ConstMatrix probabilities = batch.probabilities;
  for_each_distribution(batch, [=](auto load, auto store) INLINE_LAMBDA {
    Vector remaining = load(draws), chosen = splat(0);
    for (std::size_t i = 0; i < probabilities.rows; ++i) {
      const Vector probability = load(probabilities.row(i).data());
      chosen = hn::IfThenElse(hn::And(remaining >= splat(0), probability > splat(0)),
                              splat(static_cast<float>(i)), chosen);
      remaining = remaining - probability;
    }
    store(chosen, draws);
  });
}

// ∂log p[a]/∂logit[i] = [i = a] - p[i],  ∂H/∂logit[i] = -p[i] (log p[i] + H).
inline void softmax_gradient(const Categoricals& batch, const CategoricalGrads& grads,
                             Matrix logit_gradient) {
  const auto [logs, probabilities, entropies] = batch;
  const auto [choices, log_probability_grads, entropy_grad] = grads;
  for_each_distribution(batch, [=](auto load, auto store) INLINE_LAMBDA {
    const Vector chosen = load(choices), grad = load(log_probability_grads);
    const Vector entropy = load(entropies);
    for (std::size_t i = 0; i < logs.rows; ++i) {
      const Vector factor =
          hn::MulAdd(splat(entropy_grad), load(logs.row(i).data()) + entropy, grad);
      const Vector direct = hn::IfThenElseZero(chosen == splat(static_cast<float>(i)), grad);
      store(hn::NegMulAdd(load(probabilities.row(i).data()), factor, direct),
            logit_gradient.row(i).data());
    }
  });
}

}  // namespace rltrain::simd::HWY_NAMESPACE
