#include "net/torch_module.hpp"

#include <cstdlib>

#include "base/module.hpp"

namespace rltrain {

const TorchModule& torch_module() {
  static const TorchModule* const module = [] {
    // Workers are the threads that were asked for. These libraries read their limits as they load.
    for (const char* limit : {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"}) {
      ::setenv(limit, "1", 1);
    }
    return static_cast<const TorchModule*>(module_symbol("torch", "rltrain_torch_module"));
  }();
  return *module;
}

}  // namespace rltrain
