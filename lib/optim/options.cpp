#include "optim/options.hpp"

#include <cmath>

namespace rltrain {
namespace {

/// Much nearer to 1, a float is 1, and the mean would never move.
constexpr double slowest_decay = 0.999999;
float single(double value) { return static_cast<float>(value); }

/// Small enough for any use, large enough not to vanish in float32.
constexpr double least_epsilon = 1e-30;

/// Kingma and Ba (2015).
class Adam final : public OptimizerOptions {
 public:
  State state() const override { return {.first = true, .second = true}; }

  void step(const simd::StepBuffers& buffers, double rate, std::int64_t count) const override {
    const auto unbiased = [count](double beta) {
      return 1 - std::pow(beta, static_cast<double>(count));
    };
    simd::kernels().adam(buffers, {.beta1 = single(beta1_),
                                   .beta2 = single(beta2_),
                                   .epsilon = single(epsilon_),
                                   .step_size = single(rate / unbiased(beta1_)),
                                   .second_correction = single(1 / std::sqrt(unbiased(beta2_)))});
  }

 private:
  void declare_formula(Fields& fields) override {
    fields.add("beta1", beta1_, "Decay of the gradient's mean").at_least(0).at_most(slowest_decay);
    fields.add("beta2", beta2_, "Decay of the gradient's mean square")
        .at_least(0)
        .at_most(slowest_decay);
    fields.add("epsilon", epsilon_, "Added to the root mean square").at_least(least_epsilon);
  }

  double beta1_ = 0.9;
  double beta2_ = 0.999;
  double epsilon_ = 1e-8;
};

/// Tieleman and Hinton (2012), in the two forms that go by the name.
class Rmsprop final : public OptimizerOptions {
 public:
  State state() const override {
    return {
        .first = false, .second = true, .initial_second = form_ == Form::tensorflow ? 1.0F : 0.0F};
  }

  void step(const simd::StepBuffers& buffers, double rate, std::int64_t) const override {
    const bool inside = form_ == Form::tensorflow;
    simd::kernels().rmsprop(buffers, {.lr = single(rate),
                                      .decay = single(decay_),
                                      .inner_epsilon = inside ? single(epsilon_) : 0,
                                      .outer_epsilon = inside ? 0 : single(epsilon_)});
  }

 private:
  enum class Form { pytorch, tensorflow };

  void declare_formula(Fields& fields) override {
    fields.add("decay", decay_, "Decay of the gradient's mean square")
        .at_least(0)
        .at_most(slowest_decay);
    fields.add("epsilon", epsilon_, "Keeps the divisor from 0").at_least(least_epsilon);
    fields.choice("form", form_, {"pytorch", "tensorflow"},
                  "pytorch: the mean square starts at 0, epsilon outside the root; tensorflow "
                  "(1.x): at 1, inside");
  }

  double decay_ = 0.99;
  double epsilon_ = 1e-8;
  Form form_ = Form::pytorch;
};

class Sgd final : public OptimizerOptions {
 public:
  State state() const override { return {.first = true, .second = false}; }

  void step(const simd::StepBuffers& buffers, double rate, std::int64_t) const override {
    simd::kernels().sgd(buffers, {.lr = single(rate), .momentum = single(momentum_)});
  }

 private:
  void declare_formula(Fields& fields) override {
    fields.add("momentum", momentum_, "Share of the last step that carries on")
        .at_least(0)
        .below(1);
  }

  double momentum_ = 0;
};

}  // namespace

void OptimizerOptions::declare_keys(Fields& fields) {
  fields.add("lr", lr, "The learning rate").at_least(0);
  fields.add("clip_norm", clip_norm, "Limit on each group's gradient norm; 0: none").at_least(0);
  fields
      .add("weight_decay", weight_decay,
           "Decoupled: each update shrinks the parameters by lr times this")
      .at_least(0);
  declare_formula(fields);
  fields.add("groups", groups, "Tables that override these keys for one group of parameters");
}

const Family& optimizer_kinds() {
  static const Family family{{
      kind_of<Adam>("adam", "Adam, and with weight_decay AdamW"),
      kind_of<Rmsprop>("rmsprop", "RMSprop"),
      kind_of<Sgd>("sgd", "Gradient descent with momentum"),
  }};
  return family;
}

}  // namespace rltrain
