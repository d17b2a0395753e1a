// The element-wise parts of recurrent cells, and their gradients. Part of kernels.cpp.

namespace rltrain::simd::HWY_NAMESPACE {

/// Calls body(load, store) for each vector of units in each row. Both take a matrix and the index
/// of a block of `units` columns in it.
template <class Body>
HWY_INLINE void for_each_unit(std::size_t rows, std::size_t units, Body body) {
  for (std::size_t row = 0; row < rows; ++row) {
    for_each_vector(units, [&](std::size_t at, auto io) INLINE_LAMBDA {
      body([=](ConstMatrix from, std::size_t block)
               INLINE_LAMBDA { return io.load(from.row(row).data() + block * units + at); },
           [=](Vector v, Matrix to, std::size_t block)
               INLINE_LAMBDA { io.store(v, to.row(row).data() + block * units + at); });
    });
  }
}

inline void clear_rows(const std::uint8_t* is_cleared, Matrix matrix) {
  for (std::size_t row = 0; row < matrix.rows; ++row) {
    if (is_cleared[row] != 0) std::ranges::fill(matrix.row(row), 0.0F);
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
  for_each_unit(hidden.rows, hidden.columns, [=](auto load, auto store) INLINE_LAMBDA {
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
  for_each_unit(
      hidden_gradient.rows, hidden_gradient.columns, [=](auto load, auto store) INLINE_LAMBDA {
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
  for_each_unit(hidden.rows, hidden.columns, [=](auto load, auto store) INLINE_LAMBDA {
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
  for_each_unit(hidden_gradient.rows, hidden_gradient.columns,
                [=](auto load, auto store) INLINE_LAMBDA {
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

// h = h' + z (c - h'),  y = x + p (h - x)
inline void mingru(const MinGruStep& step, Matrix outputs) {
  const MinGruStep s = step;
  clear_rows(s.starts, s.carried.slice(0, outputs.rows));
  for_each_unit(outputs.rows, outputs.columns, [=](auto load, auto store) INLINE_LAMBDA {
    const Vector z = gate(load(s.gates, 1)), p = gate(load(s.gates, 2));
    const Vector previous = load(s.carried, 0), x = load(s.inputs, 0);
    const Vector h = hn::MulAdd(z, load(s.gates, 0) - previous, previous);
    store(z, s.gates, 1);
    store(p, s.gates, 2);
    store(h, s.hidden, 0);
    store(h, s.carried, 0);
    store(hn::MulAdd(p, h - x, x), outputs, 0);
  });
}

// The update gate's gradient has the factor (1 - z) (c - h'), which equals c - h.
inline void mingru_gradient(const MinGruStep& step, Matrix gradient) {
  const MinGruStep s = step;
  for_each_unit(gradient.rows, gradient.columns, [=](auto load, auto store) INLINE_LAMBDA {
    const Vector c = load(s.gates, 0), z = load(s.gates, 1), p = load(s.gates, 2);
    const Vector h = load(s.hidden, 0), dy = load(gradient, 0);
    const Vector dh = hn::MulAdd(dy, p, load(s.carried, 0));
    const Vector dc = dh * z, dx = hn::NegMulAdd(dy, p, dy);
    store(dc, s.gates, 0);
    store(dc * (c - h), s.gates, 1);
    store(dx * p * (h - load(s.inputs, 0)), s.gates, 2);
    store(dh - dc, s.carried, 0);
    store(dx, gradient, 0);
  });
  clear_rows(s.starts, s.carried.slice(0, gradient.rows));
}

}  // namespace rltrain::simd::HWY_NAMESPACE
