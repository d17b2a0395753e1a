#pragma once

#include "train/loop/requests.hpp"

namespace rltrain {

/// From now on SIGINT and SIGTERM request a stop, and a second one exits at once; SIGUSR1 requests
/// a checkpoint.
Requests& listen_for_signals();

}  // namespace rltrain
