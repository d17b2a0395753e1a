#pragma once

#include <string>
#include <thread>

namespace rltrain {

/// Exits the process, with a message and status 1, if this object lives longer than `seconds`. It
/// guards the waits for other ranks before and after training, when no supervisor runs; the
/// launcher then ends the other ranks. In a single-process run it does nothing.
class Deadline {
 public:
  Deadline(double seconds, std::string activity);

 private:
  std::jthread thread_;
};

}  // namespace rltrain
