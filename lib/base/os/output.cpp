#include "base/os/output.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <mutex>
#include <string>

#include "base/error.hpp"

namespace rltrain {
namespace {

std::atomic<int> descriptor = STDOUT_FILENO;

}  // namespace

int results_descriptor() { return descriptor; }

void write_results(std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = ::write(descriptor, text.data(), text.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) throw Failure(std::string("cannot write to stdout: ") + std::strerror(errno));
    text.remove_prefix(static_cast<std::size_t>(written));
  }
}

void divert_stdout() {
  static std::once_flag once;
  std::call_once(once, [] {
    descriptor = ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
  });
}

}  // namespace rltrain
