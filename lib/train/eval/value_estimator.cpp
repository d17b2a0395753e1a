#include "train/eval/value_estimator.hpp"

#include <numeric>

#include "algo/off_policy/critic_ensemble.hpp"
#include "rl/policy.hpp"

namespace rltrain {

// An algorithm's heads have public names, which say what they are.
ValueEstimator::ValueEstimator(const PolicyPlan& policy) {
  const Architecture& architecture = policy.architecture;
  const auto has_head = [&](const std::string& name) {
    return std::ranges::any_of(architecture.request().heads, [&](const Head& head) {
      return head.name == name && !head.is_auxiliary;
    });
  };
  Names heads;
  if (const std::string& acting = architecture.request().acting.front(); acting != "policy") {
    form_ = Form::action_values;
    heads.push_back(acting);
  } else if (has_head(critic_heads(2).front())) {
    form_ = Form::critics;
    heads = critic_heads(2);
  } else if (has_head("value")) {
    form_ = Form::state_value;
  }
  if (has_head("value")) heads.emplace_back("value");
  if (policy.spaces.has_state()) form_ = Form::central;
  if (form_ == Form::none || form_ == Form::central) return;

  network_ = architecture.make_network(heads);
  Names recurrent = architecture.graph().subgraph(heads).recurrent_layers();
  const Graph acting = architecture.greedy_subgraph();
  std::erase_if(recurrent, [&](const std::string& name) { return acting.find(name).has_value(); });
  if (!recurrent.empty()) memory_ = architecture.make_network(recurrent);
}

void ValueEstimator::require_critic(const std::string& kind) const {
  if (form_ == Form::none) throw UsageError(kind + " has no critic, so it gives no value");
  if (form_ == Form::central) {
    throw UsageError(
        "this policy's critic reads the whole team's state (agents.central_critic), so one "
        "agent's observation gives no value");
  }
}

void ValueEstimator::estimate(const ParameterView& parameters, const NetworkInputs& inputs,
                              Range mask, std::span<float> values) {
  const std::span<const ConstMatrix> outputs = network_->forward(parameters, inputs);
  for (std::size_t row = 0; row < values.size(); ++row) {
    const std::span<const float> first = outputs.front().row(row);
    const float last = outputs.back().row(row)[0];
    if (form_ != Form::action_values) {
      values[row] = std::min(first[0], last);
      continue;
    }
    values[row] = first[best_choice(first, mask.of(inputs.observations.row(row)))];
    if (outputs.size() == 1) continue;
    // A dueling network: Q = V + A - mean A.
    values[row] +=
        last - std::reduce(first.begin(), first.end()) / static_cast<float>(first.size());
  }
}

void ValueEstimator::advance_memory(const ParameterView& parameters, const NetworkInputs& inputs,
                                    Matrix states) {
  if (!memory_) return;
  memory_->forward(parameters, inputs);
  memory_->write_states(states);
}

}  // namespace rltrain
