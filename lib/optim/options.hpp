// The [optimizer] table. Each kind is an update rule; Optimizer owns the moments that it updates.
#pragma once

#include "base/parameters.hpp"
#include "config/family.hpp"
#include "device/device.hpp"

namespace rltrain {

class OptimizerOptions : public KindOptions {
 public:
  void declare_keys(Fields& fields) final;

  /// The rule for update number `count`, which starts at 1. `whole` is null for an element-wise
  /// rule, and otherwise the parameter for which `steps_whole` holds.
  virtual UpdateRule rule(double rate, std::int64_t count, const Parameter* whole) const = 0;
  /// Whether the parameter's rule needs all its elements at once.
  virtual bool steps_whole(const Parameter&) const { return false; }

  /// Which moments the update rule keeps, and the second moment's initial value.
  struct Moments {
    bool has_first;
    bool has_second;
    float initial_second = 0;
  };
  virtual Moments moments() const = 0;

  Schedule lr{1e-3};
  double clip_norm = 0;
  double weight_decay = 0;
  std::optional<bool> unit_rows;
  Value groups = Value::table();

 private:
  virtual void declare_formula(Fields& fields) = 0;
};

const Family& optimizer_kinds();

}  // namespace rltrain
