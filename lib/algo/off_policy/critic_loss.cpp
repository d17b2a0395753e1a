#include "algo/off_policy/critic_loss.hpp"

#include "rl/losses.hpp"

namespace rltrain {

std::string values_of(const std::string& head, std::optional<std::size_t> bins) {
  return bins ? head + ".mean" : head;
}

void request_values(NetworkRequest& request, const std::string& head,
                    std::optional<std::size_t> bins) {
  if (!bins) return;
  request.readouts.push_back(
      {values_of(head, bins),
       Value::table({{"kind", "categorical_mean"}, {"input", head}, {"bins", *bins}})});
}

double CriticLoss::compute(ConstMatrix outputs, const TdTargets& targets,
                           std::span<const float> weights, std::optional<double> huber) {
  const Matrix grads = grads_.reshape(outputs.rows, outputs.columns);
  if (outputs.columns > 1) {
    distributions_.assign(outputs);
    values_ = {distributions_.means().data(), outputs.rows, 1};
    return distributions_.cross_entropy(targets.distributions, weights, grads);
  }
  values_ = outputs;
  const ValueSamples samples{
      .values = outputs.flat(), .targets = targets.means, .weights = weights};
  return huber ? huber_loss(samples, *huber, grads.flat())
               : value_loss(samples, std::nullopt, grads.flat());
}

}  // namespace rltrain
