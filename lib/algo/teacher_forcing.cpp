#include "algo/teacher_forcing.hpp"

#include <algorithm>

#include "simd/kernels.hpp"

namespace rltrain {

TeacherForcing::TeacherForcing(const OnPolicyOptions& options, const LearnerContext& context)
    : sequences(context, context.roles.teacher(), options.sequence),
      options_(options),
      sync_(context.sync),
      recorder_(context.recorder),
      loss_(recorder_.declare("teacher_loss")),
      network_(context.architecture.make_network({"policy"})),
      policy_(context.spaces),
      imitation_(context.spaces),
      log_std_(log_std_range(context.architecture)),
      gradient_(context.architecture.layout().size()) {}

void TeacherForcing::add_gradient(double share, std::span<float> gradient) {
  const ParameterView parameters = sync_.parameters();
  const ConstMatrix observations = batch.inputs().observations;
  policy_.assign(network_->forward(parameters, batch.inputs())[0], log_std_.of(parameters.values),
                 observations);
  const Matrix output_gradient = output_gradient_.reshape(batch.size(), policy_.output_width());
  std::ranges::fill(output_gradient.flat(), 0.0F);
  const double loss = imitation_.add_gradient(policy_, observations,
                                              share * options_.teacher_weight.at(sync_.progress()),
                                              output_gradient, log_std_.of(gradient));
  require_finite_loss(loss);
  const ConstMatrix grads = output_gradient;
  network_->backward({&grads, 1}, {.parameters = gradient_});
  simd::kernels().add_scaled(1, gradient_.data(), gradient);
  recorder_.record(loss_, loss, static_cast<double>(batch.size()));
}

}  // namespace rltrain
