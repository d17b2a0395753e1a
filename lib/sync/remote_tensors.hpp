// Tensors that one rank reads from another, piece by piece, so that neither holds a second copy of
// a replay buffer while a checkpoint is written or loaded.
#pragma once

#include "base/archive.hpp"
#include "sync/communicator.hpp"

namespace rltrain {

/// Lets rank `reader` read `tensors`, and returns once the reader has called `release_tensors`.
void serve_tensors(const Tensors& tensors, Communicator& communicator, std::size_t reader,
                   Heartbeat& heartbeat);

/// The tensors that rank `owner` serves. They can be read until `release_tensors`.
Tensors borrow_tensors(Communicator& communicator, std::size_t owner, Heartbeat& heartbeat);
void release_tensors(Communicator& communicator, std::size_t owner, Heartbeat& heartbeat);

}  // namespace rltrain
