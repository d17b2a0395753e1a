// The element-wise parts of recurrent cells, and their gradients. Part of kernels.cpp.

namespace rltrain::simd::HWY_NAMESPACE {

/// Calls body(load, store) for each vector of units in each row. Both take a matrix and the index
/// of a block of `units` columns in it.
template <class Body>
HWY_INLINE void for_each_unit(std::size_t rows, std::size_t units, Body body) {
  for (std::size_t row = 0; row < rows; ++row) {
    for_each_vector(units, [&](std::size_t at, auto io) HWY_ATTR {
      body([=](ConstMatrix from, std::size_t block)
               HWY_ATTR { return io.load(from.row(row).data() + block * units + at); },
           [=](Vector v, Matrix to, std::size_t block)
               HWY_ATTR { io.store(v, to.row(row).data() + block * units + at); });
    });
  }
}

/// The sigmoid, computed through tanh because that is faster than exp.
HWY_INLINE Vector gate(Vector x) {
  return hn::MulAdd(splat(0.5F), tanh(splat(0.5F) * x), splat(0.5F));
}
HWY_INLINE Vector gate_derivative(Vector y) { return hn::NegMulAdd(y, y, y); }
HWY_INLINE Vector tanh_derivative(Vector y) { return hn::NegMulAdd(y, y, splat(1)); }

// c = f c' + i g,  h = o tanh(c), where a prime marks the previous step.
inline void lstm(const LstmStep& step, ConstMatrix hidden_gates, Matrix hidden) {
  const LstmStep s = step;
  for_each_unit(hidden.rows, hidden.columns, [=](auto load, auto store) HWY_ATTR {
    Vector gates[4];
#pragma GCC unroll 4
    for (std::size_t k = 0; k < 4; ++k) {
      const Vector sum = load(s.gates, k) + load(hidden_gates, k);
      gates[k] = k == 2 ? tanh(sum) : gate(sum);
      store(gates[k], s.gates, k);
    }
    const Vector cell = hn::MulAdd(gates[1], load(s.previous_cell, 0), gates[0] * gates[2]);
    store(cell, s.cell, 0);
    store(gates[3] * tanh(cell), hidden, 0);
  });
}

inline void lstm_gradient(const LstmStep& step, Matrix hidden_gradient, Matrix cell_gradient) {
  const LstmStep s = step;
  for_each_unit(hidden_gradient.rows, hidden_gradient.columns, [=](auto load, auto store) HWY_ATTR {
    const Vector i = load(s.gates, 0), f = load(s.gates, 1), g = load(s.gates, 2),
                 o = load(s.gates, 3);
    const Vector tanh_cell = tanh(load(s.cell, 0));
    const Vector dh = load(hidden_gradient, 0);
    const Vector dc = hn::MulAdd(dh * o, tanh_derivative(tanh_cell), load(cell_gradient, 0));
    store(dc * g * gate_derivative(i), s.gates, 0);
    store(dc * load(s.previous_cell, 0) * gate_derivative(f), s.gates, 1);
    store(dc * i * tanh_derivative(g), s.gates, 2);
    store(dh * tanh_cell * gate_derivative(o), s.gates, 3);
    store(dc * f, cell_gradient, 0);
    store(splat(0), hidden_gradient, 0);
  });
}

// n = tanh(input's product + r × hidden state's product),  h = (1 - z) n + z h'
inline void gru(const GruStep& step, Matrix hidden) {
  const GruStep s = step;
  for_each_unit(hidden.rows, hidden.columns, [=](auto load, auto store) HWY_ATTR {
    const Vector r = gate(load(s.gates, 0) + load(s.hidden_gates, 0));
    const Vector z = gate(load(s.gates, 1) + load(s.hidden_gates, 1));
    const Vector n = tanh(hn::MulAdd(r, load(s.hidden_gates, 2), load(s.gates, 2)));
    store(r, s.gates, 0);
    store(z, s.gates, 1);
    store(n, s.gates, 2);
    store(hn::MulAdd(z, load(s.previous_hidden, 0) - n, n), hidden, 0);
  });
}

inline void gru_gradient(const GruStep& step, Matrix hidden_gradient) {
  const GruStep s = step;
  for_each_unit(hidden_gradient.rows, hidden_gradient.columns, [=](auto load, auto store) HWY_ATTR {
    const Vector r = load(s.gates, 0), z = load(s.gates, 1), n = load(s.gates, 2);
    const Vector dh = load(hidden_gradient, 0);
    const Vector dn = hn::NegMulAdd(dh, z, dh) * tanh_derivative(n);
    const Vector dr = dn * load(s.hidden_gates, 2) * gate_derivative(r);
    const Vector dz = dh * (load(s.previous_hidden, 0) - n) * gate_derivative(z);
    store(dr, s.gates, 0);
    store(dz, s.gates, 1);
    store(dn, s.gates, 2);
    store(dr, s.hidden_gates, 0);
    store(dz, s.hidden_gates, 1);
    store(dn * r, s.hidden_gates, 2);
    store(dh * z, hidden_gradient, 0);
  });
}

}  // namespace rltrain::simd::HWY_NAMESPACE
