#pragma once

#include "net/architecture.hpp"
#include "sync/thread_pool.hpp"

namespace rltrain {

/// Runs a network forward for one time step, on several threads if the batch is large enough. A
/// row's result does not depend on how the rows are split.
class ParallelNetwork {
 public:
  ParallelNetwork(const Architecture& architecture, const Names& heads, ThreadPool& threads);

  /// Like `Network::forward`, for inputs without actions. If `states` is not empty, it receives
  /// each row's next recurrent state.
  std::span<const ConstMatrix> forward(const ParameterView& parameters, const NetworkInputs& inputs,
                                       Matrix states = {});

 private:
  ThreadPool& threads_;
  std::vector<std::unique_ptr<Network>> networks_;
  std::size_t rows_per_thread_;  // The fewest rows that are worth a thread.
  std::vector<MatrixBuffer> buffers_;
  std::vector<ConstMatrix> outputs_;
};

}  // namespace rltrain
