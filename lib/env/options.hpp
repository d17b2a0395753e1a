// The [env] table.
#pragma once

#include <memory>

#include "config/family.hpp"
#include "env/delay.hpp"
#include "env/environment.hpp"
#include "rl/preprocessor.hpp"

namespace rltrain {

class EnvOptions : public KindOptions {
 public:
  void declare_keys(Fields& fields) final;
  virtual std::unique_ptr<Environment> create(std::size_t slots) const = 0;

  std::string id;
  std::size_t count = 1;
  PreprocessOptions preprocess;
  DelayOptions delay;

 private:
  /// `id`, `options` and whatever else says where the environment comes from.
  virtual void declare_source(Fields& fields) = 0;
};

const Family& environment_kinds();

}  // namespace rltrain
