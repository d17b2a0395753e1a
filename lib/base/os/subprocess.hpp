#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "base/os/file.hpp"
#include "base/text/strings.hpp"

namespace rltrain {

/// A child process that never outlives the thread that started it, even after SIGKILL. It has its
/// own process group, so a terminal's signals reach it only if they are forwarded. When it ends,
/// the rest of its group is killed.
class Subprocess {
 public:
  enum class Output {
    captured,  // Its stdout is dropped, and its stderr goes to `errors`.
    forwarded  // Both go to this process's stderr.
  };

  struct Launch {
    Names command;  // The first word is a path.
    Names environment;
    /// Descriptors for the child to keep open, and with them any locks on their files.
    std::vector<int> shared_descriptors{};
    Output output = Output::captured;
  };

  /// Its stdin is /dev/null. Throws Failure.
  explicit Subprocess(const Launch& launch);
  Subprocess(const Subprocess&) = delete;
  ~Subprocess();

  void signal(int number) const;
  /// Once the child has ended, returns its exit status, or minus the signal that killed it. Blocks
  /// only if the child has already closed its captured stderr.
  std::optional<int> poll();
  /// The last few kilobytes of the child's captured stderr.
  const std::string& errors() const { return errors_; }

  /// Blocks until a child has something for `poll`, a signal arrives, or `limit` has passed.
  static void wait_for_any(std::span<const Subprocess* const> children,
                           std::chrono::milliseconds limit);

 private:
  Output output_;
  pid_t pid_ = -1;
  int pipe_ = -1;
  std::string errors_;
  std::optional<int> status_;
};

/// The CPU seconds that this process and its Subprocess children have used so far.
double cpu_seconds();
/// From now on, `cpu_seconds` includes the parent process.
void count_parent_cpu();

/// "exited with status 3" or "was killed by signal 11 (Segmentation fault)", from
/// `Subprocess::poll`.
std::string describe_exit(int status);

/// Two connected sockets: one to keep, and one to share with a child. Throws Failure.
std::pair<Descriptor, Descriptor> make_socket_pair();

/// The executable file at `name`, or on PATH if it has no '/'.
std::optional<Path> find_program(const std::string& name);

/// This process's environment, as NAME=VALUE.
Names environment_variables();

}  // namespace rltrain
