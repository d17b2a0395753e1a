#pragma once

#include "train/loop/requests.hpp"

namespace rltrain {

/// From now on SIGINT, SIGTERM and SIGHUP request a stop. A second SIGINT or SIGTERM exits at once.
/// SIGUSR1 requests a checkpoint.
Requests& listen_for_signals();

}  // namespace rltrain
