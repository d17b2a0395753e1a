// A wrapper that makes steps take time, to study stragglers. It changes nothing else.
#pragma once

#include <memory>
#include <vector>

#include "config/fields.hpp"
#include "env/environment.hpp"

namespace rltrain {

struct DelayOptions : Options {
  double seconds = 0;
  std::vector<std::size_t> slow_workers;
  double slow_factor = 4;
  double tail = 0;

  void declare(Fields& fields) override;
};

std::unique_ptr<Environment> add_delay(std::unique_ptr<Environment> inner,
                                       const DelayOptions& options, std::size_t num_envs,
                                       std::size_t worker);

}  // namespace rltrain
