#pragma once

#include "net/architecture.hpp"
#include "sync/thread_pool.hpp"

namespace rltrain {

/// Runs a network forward for one time step, on as many threads as the work repays. A row's result
/// does not depend on which other rows a thread has.
class ParallelNetwork {
 public:
  ParallelNetwork(const Architecture& architecture, const Names& heads, ThreadPool& threads);

  /// As `Network::forward`, for inputs without actions. Unless `states` is empty, it gets the
  /// recurrent state after each row.
  std::span<const ConstMatrix> forward(const ParameterView& parameters, const NetworkInputs& inputs,
                                       Matrix states = {});

 private:
  ThreadPool& threads_;
  std::vector<std::unique_ptr<Network>> networks_;
  std::size_t rows_per_thread_;  // The fewest that repay a thread.
  std::vector<MatrixBuffer> buffers_;
  std::vector<ConstMatrix> outputs_;
};

}  // namespace rltrain
