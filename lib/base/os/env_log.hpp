// The log for environments' notices and warnings. Environments are created and closed on many
// threads and in destructors, and their copies repeat each other, so a process has one such log.
#pragma once

#include <string>

#include "base/os/log.hpp"

namespace rltrain {

/// `log` must outlive every environment. Until this is called, messages are dropped.
void set_env_log(Log& log);

/// Each logs `message` unless it has been logged before.
void inform_once(const std::string& message);
void warn_once(const std::string& message);
/// Logs only the first message about `topic`.
void warn_once(const std::string& topic, const std::string& message);

}  // namespace rltrain
