#pragma once

#include <string>
#include <thread>

namespace rltrain {

/// Ends the process, with a message and status 1, if this object lives too long. It guards the
/// waits for other ranks before and after training, when no supervisor runs; the launcher then
/// ends the rest. In a run of one process it does nothing.
class Deadline {
 public:
  Deadline(double seconds, std::string activity);

 private:
  std::jthread thread_;
};

}  // namespace rltrain
