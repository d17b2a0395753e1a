#include "base/os/env_log.hpp"

#include <atomic>
#include <mutex>
#include <set>

namespace rltrain {
namespace {

std::atomic<Log*> env_log = nullptr;

bool is_new(const std::string& topic) {
  struct Seen {
    std::mutex mutex;
    std::set<std::string> topics;
  };
  // Never destroyed, since a stalled worker may outlive `main`.
  static Seen& seen = *new Seen;
  const std::scoped_lock lock(seen.mutex);
  return seen.topics.insert(topic).second;
}

}  // namespace

void set_env_log(Log& log) { env_log = &log; }

void inform_once(const std::string& message) {
  if (Log* log = env_log; log != nullptr && is_new(message)) log->info(message);
}

void warn_once(const std::string& message) { warn_once(message, message); }

void warn_once(const std::string& topic, const std::string& message) {
  if (Log* log = env_log; log != nullptr && is_new(topic)) log->warn(message);
}

}  // namespace rltrain
