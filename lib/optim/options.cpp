#include "optim/options.hpp"

#include <algorithm>
#include <cmath>

namespace rltrain {
namespace {

/// A decay much closer to 1 would round to 1 in float32, and the mean would never move.
constexpr double max_decay = 0.999999;
float to_float(double value) { return static_cast<float>(value); }

/// A much smaller epsilon would round to 0 in float32.
constexpr double min_epsilon = 1e-30;

/// Kingma and Ba (2015).
class Adam : public OptimizerOptions {
 public:
  Moments moments() const override { return {.has_first = true, .has_second = true}; }

  UpdateRule rule(double rate, std::int64_t count, const Parameter*) const override {
    const auto bias_correction = [count](double beta) {
      return 1 - std::pow(beta, static_cast<double>(count));
    };
    return simd::AdamStep{.beta1 = to_float(beta1_),
                          .beta2 = to_float(beta2_),
                          .epsilon = to_float(epsilon_),
                          .step_size = to_float(rate / bias_correction(beta1_)),
                          .second_correction = to_float(1 / std::sqrt(bias_correction(beta2_)))};
  }

 protected:
  void declare_formula(Fields& fields) override {
    fields.add("beta1", beta1_, "Decay of the first moment, the gradient's running mean")
        .at_least(0)
        .at_most(max_decay);
    fields.add("beta2", beta2_, "Decay of the second moment, the gradient's running mean square")
        .at_least(0)
        .at_most(max_decay);
    fields.add("epsilon", epsilon_, "Added to the root mean square").at_least(min_epsilon);
  }

 private:
  double beta1_ = 0.9;
  double beta2_ = 0.999;
  double epsilon_ = 1e-8;
};

/// Muon for matrices, and Adam for all other parameters. Muon's step is scaled to the root mean
/// square that Adam's typically has, 0.2 × lr, so that one rate serves both (Liu et al., 2025).
class Muon final : public Adam {
 public:
  bool steps_whole(const Parameter& parameter) const override { return parameter.is_matrix; }

  UpdateRule rule(double rate, std::int64_t count, const Parameter* whole) const override {
    if (whole == nullptr) return Adam::rule(rate, count, whole);
    const std::size_t outputs = whole->shape.front(), inputs = whole->range.size / outputs;
    return MuonStep{.step_size = to_float(rate * 0.2 * std::sqrt(std::max(inputs, outputs))),
                    .momentum = to_float(momentum_),
                    .rows = whole->is_transposed ? inputs : outputs,
                    .columns = whole->is_transposed ? outputs : inputs};
  }

 private:
  void declare_formula(Fields& fields) override {
    fields.add("momentum", momentum_, "Nesterov momentum of the matrices").at_least(0).below(1);
    Adam::declare_formula(fields);
  }

  double momentum_ = 0.95;
};

/// Tieleman and Hinton (2012), in PyTorch's form and in TensorFlow 1's.
class Rmsprop final : public OptimizerOptions {
 public:
  Moments moments() const override {
    return {.has_first = false,
            .has_second = true,
            .initial_second = form_ == Form::tensorflow ? 1.0F : 0.0F};
  }

  UpdateRule rule(double rate, std::int64_t, const Parameter*) const override {
    const bool inside = form_ == Form::tensorflow;
    return simd::RmspropStep{.lr = to_float(rate),
                             .decay = to_float(decay_),
                             .inner_epsilon = inside ? to_float(epsilon_) : 0,
                             .outer_epsilon = inside ? 0 : to_float(epsilon_)};
  }

 private:
  enum class Form { pytorch, tensorflow };

  void declare_formula(Fields& fields) override {
    fields.add("decay", decay_, "Decay of the gradient's running mean square")
        .at_least(0)
        .at_most(max_decay);
    fields.add("epsilon", epsilon_, "Keeps the denominator above 0").at_least(min_epsilon);
    fields.choice("form", form_, {"pytorch", "tensorflow"},
                  "pytorch: the mean square starts at 0, and epsilon is outside the root; "
                  "tensorflow (1.x): it starts at 1, and epsilon is inside");
  }

  double decay_ = 0.99;
  double epsilon_ = 1e-8;
  Form form_ = Form::pytorch;
};

class Sgd final : public OptimizerOptions {
 public:
  Moments moments() const override { return {.has_first = true, .has_second = false}; }

  UpdateRule rule(double rate, std::int64_t, const Parameter*) const override {
    return simd::SgdStep{.lr = to_float(rate), .momentum = to_float(momentum_)};
  }

 private:
  void declare_formula(Fields& fields) override {
    fields.add("momentum", momentum_, "Momentum: velocity = momentum * velocity + gradient")
        .at_least(0)
        .below(1);
  }

  double momentum_ = 0;
};

}  // namespace

void OptimizerOptions::declare_keys(Fields& fields) {
  fields.add("lr", lr, "The learning rate").at_least(0);
  fields.add("clip_norm", clip_norm, "Clip each group's gradient norm to this; 0: no clipping")
      .at_least(0);
  fields
      .add("weight_decay", weight_decay,
           "Decoupled weight decay: each update scales the parameters by 1 - lr * weight_decay")
      .at_least(0);
  fields.add("unit_rows", unit_rows,
             "After each update, scale each unit's incoming weights back to length 1");
  declare_formula(fields);
  fields.add("groups", groups, "Tables that override these keys for one group of parameters");
}

const Family& optimizer_kinds() {
  static const Family family{{
      kind_of<Adam>("adam", "Adam, and with weight_decay AdamW"),
      kind_of<Muon>("muon", "Orthogonalised momentum for matrices, and Adam for the rest"),
      kind_of<Rmsprop>("rmsprop", "RMSprop"),
      kind_of<Sgd>("sgd", "Gradient descent with momentum"),
  }};
  return family;
}

}  // namespace rltrain
