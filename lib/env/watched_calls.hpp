#pragma once

#include <fmt/format.h>

#include <string>

#include "base/error.hpp"
#include "base/heartbeat.hpp"

namespace rltrain {

/// Wraps calls into an environment, so that a failure or a stall is reported with the environment's
/// id and step.
class WatchedCalls {
 public:
  WatchedCalls(std::string id, Heartbeat& heartbeat) : id_(std::move(id)), heartbeat_(heartbeat) {}

  /// `when` stands before "step N" in an error.
  template <class Call>
  void run(const char* when, Call call) {
    heartbeat_.beat();
    heartbeat_.set_external_code(id_.c_str(), steps);
    try {
      call();
    } catch (const Failure& failure) {
      throw Failure(fmt::format("{} failed {} step {}: {}", id_, when, steps, failure.what()));
    }
    heartbeat_.set_external_code(nullptr, steps);
  }

  /// The batch's steps, not multiplied by the batch size. The caller increments this.
  std::int64_t steps = 0;

 private:
  std::string id_;
  Heartbeat& heartbeat_;
};

}  // namespace rltrain
