#include "algo/on_policy/imitation.hpp"

#include "simd/kernels.hpp"

namespace rltrain {

double Imitation::add_gradient(const Policy& policy, ConstMatrix observations, double weight,
                               Matrix output_gradient, std::span<float> log_std_gradient) {
  const Matrix labels = labels_.reshape(observations.rows, teacher_.size);
  double loss = 0;
  for (std::size_t row = 0; row < labels.rows; ++row) {
    spaces_.to_policy(teacher_.of(observations.row(row)), labels.row(row));
    loss -= policy.log_probability(row, labels.row(row)) / static_cast<double>(labels.rows);
  }
  grads_.assign(labels.rows, static_cast<float>(-weight));
  of_log_std_.resize(log_std_gradient.size());
  const Matrix of_outputs = of_outputs_.reshape(labels.rows, output_gradient.columns);
  policy.backward(labels, {grads_, 0}, of_outputs, of_log_std_);
  simd::kernels().add_scaled(1, of_outputs.data, output_gradient.flat());
  simd::kernels().add_scaled(1, of_log_std_.data(), log_std_gradient);
  return loss;
}

}  // namespace rltrain
