#include "train/loop/deadline.hpp"

#include <fmt/format.h>

#include <condition_variable>
#include <cstdlib>
#include <mutex>

#include "sync/communicator.hpp"

namespace rltrain {

Deadline::Deadline(double seconds, std::string activity) {
  if (launched_ranks() == 1) return;
  thread_ = std::jthread([seconds, activity = std::move(activity)](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, std::chrono::duration<double>(seconds),
                                           [] { return false; });
    if (stop.stop_requested()) return;
    fmt::print(stderr, "error: gave up after {} s of waiting for the other ranks {}\n", seconds,
               activity);
    std::_Exit(1);
  });
}

}  // namespace rltrain
