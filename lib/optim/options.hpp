// The [optimizer] table. A kind is a formula; the state it works on belongs to Optimizer.
#pragma once

#include "config/family.hpp"
#include "simd/kernels.hpp"

namespace rltrain {

class OptimizerOptions : public KindOptions {
 public:
  void declare_keys(Fields& fields) final;

  /// Takes the `count`th step, from 1.
  virtual void step(const simd::StepBuffers& buffers, double rate, std::int64_t count) const = 0;

  /// Which moments the formula keeps, and where the second starts.
  struct State {
    bool first;
    bool second;
    float initial_second = 0;
  };
  virtual State state() const = 0;

  Schedule lr{1e-3};
  double clip_norm = 0;
  double weight_decay = 0;
  Value groups = Value::table();

 private:
  virtual void declare_formula(Fields& fields) = 0;
};

const Family& optimizer_kinds();

}  // namespace rltrain
