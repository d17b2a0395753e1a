#include "base/os/subprocess.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <ctime>
#include <mutex>
#include <set>

#include "base/error.hpp"

namespace rltrain {
namespace {

constexpr std::size_t max_error_bytes = 4096;

std::vector<char*> as_c_strings(const Names& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

/// The children that have not been reaped. Reaping moves a child's CPU time to RUSAGE_CHILDREN.
struct {
  std::mutex mutex;
  std::set<pid_t> pids;
} live_children;

void set_live(pid_t pid, bool is_live) {
  const std::scoped_lock lock(live_children.mutex);
  is_live ? void(live_children.pids.insert(pid)) : void(live_children.pids.erase(pid));
}

double cpu_seconds_of(pid_t pid) {
  clockid_t clock{};
  timespec time{};
  if (::clock_getcpuclockid(pid, &clock) == 0) ::clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

[[noreturn]] void fail_to_start() {
  throw Failure(std::string("cannot start a process: ") + std::strerror(errno));
}

}  // namespace

Subprocess::Subprocess(const Launch& launch) : output_(launch.output) {
  const std::vector<char*> arguments = as_c_strings(launch.command);
  const std::vector<char*> environment = as_c_strings(launch.environment);
  const std::string exec_error = "error: cannot execute " + launch.command.front() + "\n";
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail_to_start();
  const pid_t parent = ::getpid();
  // Not posix_spawn, which cannot ask for a signal at the parent's death.
  pid_ = ::fork();
  if (pid_ == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != parent) ::_exit(1);
    ::setpgid(0, 0);
    const int null = ::open("/dev/null", O_RDWR | O_CLOEXEC);
    ::dup2(null, STDIN_FILENO);
    ::dup2(launch.output == Output::captured ? null : STDERR_FILENO, STDOUT_FILENO);
    if (launch.output == Output::captured) ::dup2(ends[1], STDERR_FILENO);
    for (const int descriptor : launch.shared_descriptors) ::fcntl(descriptor, F_SETFD, 0);
    ::execve(arguments[0], arguments.data(), environment.data());
    [[maybe_unused]] const ssize_t written =
        ::write(STDERR_FILENO, exec_error.data(), exec_error.size());
    ::_exit(127);
  }
  ::close(ends[1]);
  pipe_ = ends[0];
  if (pid_ < 0) {
    ::close(pipe_);
    fail_to_start();
  }
  ::fcntl(pipe_, F_SETFL, O_NONBLOCK);
  set_live(pid_, true);
}

Subprocess::~Subprocess() {
  if (!status_) {
    ::kill(-pid_, SIGKILL);
    signal(SIGKILL);
    ::waitpid(pid_, nullptr, 0);
    set_live(pid_, false);
  }
  ::close(pipe_);
}

void Subprocess::signal(int number) const {
  if (!status_) ::kill(pid_, number);
}

std::optional<int> Subprocess::poll() {
  if (status_) return status_;
  std::array<char, max_error_bytes> block;
  ssize_t count = 0;
  while ((count = ::read(pipe_, block.data(), block.size())) > 0) {
    errors_.append(block.data(), static_cast<std::size_t>(count));
    if (errors_.size() > max_error_bytes) errors_.erase(0, errors_.size() - max_error_bytes);
  }
  // The pipe closes a moment before the process can be reaped.
  int status = 0;
  if (::waitpid(pid_, &status, count == 0 && output_ == Output::captured ? 0 : WNOHANG) == pid_) {
    ::kill(-pid_, SIGKILL);
    set_live(pid_, false);
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  }
  return status_;
}

void Subprocess::wait_for_any(std::span<const Subprocess* const> children,
                              std::chrono::milliseconds limit) {
  std::vector<pollfd> pipes;
  for (const Subprocess* child : children) pipes.push_back({child->pipe_, POLLIN, 0});
  ::poll(pipes.data(), pipes.size(), static_cast<int>(limit.count()));
}

double cpu_seconds() {
  rusage reaped{};
  ::getrusage(RUSAGE_CHILDREN, &reaped);
  double seconds = cpu_seconds_of(0);
  for (const timeval& time : {reaped.ru_utime, reaped.ru_stime})
    seconds += static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);
  const std::scoped_lock lock(live_children.mutex);
  for (const pid_t pid : live_children.pids) seconds += cpu_seconds_of(pid);
  return seconds;
}

void count_parent_cpu() { set_live(::getppid(), true); }

std::string describe_exit(int status) {
  if (status >= 0) return "exited with status " + std::to_string(status);
  return "was killed by signal " + std::to_string(-status) + " (" + ::strsignal(-status) + ")";
}

std::pair<Descriptor, Descriptor> make_socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw Failure(std::string("cannot connect to a child process: ") + std::strerror(errno));
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::optional<Path> find_program(const std::string& name) {
  const char* search = std::getenv("PATH");
  const bool is_path = name.find('/') != std::string::npos;
  for (const std::string& directory :
       is_path ? Names{""} : split(search != nullptr ? search : "/usr/bin", ':')) {
    const Path program = Path(directory) / name;
    if (::access(program.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(program))
      return program;
  }
  return std::nullopt;
}

Names environment_variables() {
  Names variables;
  for (char** variable = environ; *variable != nullptr; ++variable)
    variables.emplace_back(*variable);
  return variables;
}

}  // namespace rltrain
