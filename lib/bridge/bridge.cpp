#include "bridge/bridge.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <utility>

#include "base/bytes.hpp"
#include "base/clock.hpp"
#include "base/embedded.hpp"
#include "base/os/env_log.hpp"
#include "base/text/json.hpp"
#include "bridge/messages.hpp"
#include "config/key_error.hpp"

namespace rltrain {
namespace {

/// Imports and encoding a video may take this long, however short the timeout for a step.
constexpr double slow_request_seconds = 120;
/// The time limits for one copy's `close`, and then for the interpreter's exit.
constexpr double closing_seconds = 30;
constexpr int exit_milliseconds = 3000;
/// Waking a sleeping thread costs as much as several cheap steps, so a wait starts by polling.
constexpr double polling_seconds = 300e-6;
constexpr int poll_interval_milliseconds = 50;
constexpr double silent_start_seconds = 2;

/// The sources arrive as one line of JSON. No file in the working directory may shadow an import.
constexpr const char* bootstrap =
    "import sys; sys.path[:] = filter(None, sys.path); import json; "
    "pipe = open(int(sys.argv[1]), 'rb'); sources = json.loads(pipe.readline()); "
    "exec(compile(sources.pop('main'), '<rltrain>/main.py', 'exec')); main(pipe, sources)";

std::string python_sources(const Names& modules) {
  Value sources = Value::table();
  const auto add = [&](const std::string& name) {
    sources.set(name, embedded_file(fmt::format("bridge/rltrain_bridge/{}.py", name)));
  };
  add("main");
  std::ranges::for_each(modules, add);
  return to_json(sources) + "\n";
}

Path find_python(const Bridge::Service& service, const std::string& python) {
  if (const auto program = find_program(python)) return *program;
  throw KeyError(service.key,
                 fmt::format("there is no Python at '{}'{}", python,
                             python.find('/') == std::string::npos ? " on PATH" : ""),
                 fmt::format("set {} to an interpreter that has {}", service.key, service.package));
}

}  // namespace

Bridge::Bridge(const Service& service, const std::string& python, double timeout)
    : timeout_(timeout),
      limit_(slow_request_seconds),
      memory_(make_memory_file()),
      incoming_(message_header_size, '\0') {
  const Path program = find_python(service, python);
  auto [ours, theirs] = make_socket_pair();
  socket_.emplace(std::move(ours));
  child_.emplace(Subprocess::Launch{
      .command = {program, "-u", "-c", bootstrap, std::to_string(theirs.number()),
                  std::to_string(memory()), service.key, service.package},
      .environment = environment_variables(),
      .shared_descriptors = {theirs.number(), memory()},
      .output = Subprocess::Output::forwarded});
  transmit(python_sources(service.modules));
}

// The caller may sit in a debugger for any time.
Bridge::Bridge(Descriptor socket, Descriptor memory)
    : timeout_(INFINITY),
      limit_(INFINITY),
      memory_(std::move(memory)),
      socket_(std::move(socket)),
      incoming_(message_header_size, '\0') {}

Bridge* caller() {
  // Never destroyed, so it is never asked to quit.
  static Bridge* const bridge = []() -> Bridge* {
    constexpr const char* variable = "RLTRAIN_CALLER";
    const char* text = std::getenv(variable);
    if (text == nullptr) return nullptr;
    int socket = -1, memory = -1;
    std::istringstream(text) >> socket >> memory;
    for (const int descriptor : {socket, memory}) {
      if (::fcntl(descriptor, F_SETFD, FD_CLOEXEC) != 0)
        throw Failure(fmt::format("{} does not come from rltrain.train", variable));
    }
    ::unsetenv(variable);
    return new Bridge(Descriptor(socket), Descriptor(memory));
  }();
  return bridge;
}

Bridge::~Bridge() {
  start_closing();
  if (is_broken_) return;
  limit_ = std::min(timeout_, closing_seconds);
  waited_ = 0;
  try {
    while (unanswered_ > 0) read_answer();
  } catch (const Failure& failure) {
    warn_once(fmt::format("some copies of the environment were not closed{}: {}",
                          child_->poll() ? "" : ", but killed", failure.what()));
    return;
  }
  for (int waited = 0; waited < exit_milliseconds && !child_->poll(); ++waited)
    ::poll(nullptr, 0, 1);
  if (!child_->poll())
    warn_once("a Python process did not exit once it was closed, so it was killed");
}

void Bridge::start_closing() {
  if (is_broken_ || std::exchange(is_closing_, true)) return;
  const std::array<char, message_header_size> quit{static_cast<char>(Request::quit)};
  ::send(socket_->number(), quit.data(), quit.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  ++unanswered_;
}

void Bridge::send(Request request, std::string_view payload) {
  while (unanswered_ > 0) read_answer();
  is_starting_ = request == Request::preload || request == Request::survey ||
                 request == Request::open || request == Request::define_module;
  const bool is_slow = is_starting_ || request == Request::encode_video;
  limit_ = is_slow ? std::max(timeout_, slow_request_seconds) : timeout_;
  waited_ = 0;
  ++unanswered_;
  outgoing_.assign(1, static_cast<char>(request));
  pack(outgoing_, std::uint64_t{payload.size()});
  transmit(outgoing_.append(payload));
}

std::string_view Bridge::receive() { return answer_payload(read_answer()); }

std::string_view Bridge::read_answer() {
  is_broken_ = true;  // Until the answer is whole.
  std::string_view message;
  do {
    received_ -= consumed_;
    std::memmove(incoming_.data(), incoming_.data() + std::exchange(consumed_, 0), received_);
    read_until(message_header_size);
    const std::size_t size = answer_size(incoming_);
    read_until(size);
    consumed_ = size;
    waited_ = 0;
    message = std::string_view(incoming_).substr(0, size);
  } while (log_if_notice(message));
  is_broken_ = false;
  --unanswered_;
  return message;
}

void Bridge::transmit(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent =
        ::send(socket_->number(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent > 0) {
      bytes.remove_prefix(static_cast<std::size_t>(sent));
    } else if (errno == EAGAIN || errno == EINTR) {
      wait_for(POLLOUT);
    } else {
      return;  // The process has gone; `receive` will report why.
    }
  }
}

void Bridge::read_until(std::size_t size) {
  if (incoming_.size() < size) incoming_.resize(size);
  const Clock::time_point start = Clock::now();
  while (received_ < size) {
    const ssize_t count = ::recv(socket_->number(), &incoming_[received_],
                                 incoming_.size() - received_, MSG_DONTWAIT);
    if (count > 0) {
      received_ += static_cast<std::size_t>(count);
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
      wait_for(0);
    } else if (seconds_between(start, Clock::now()) < polling_seconds) {
      ::sched_yield();
    } else {
      wait_for(POLLIN);
    }
  }
}

// The timeout counts poll intervals rather than wall time, so that a suspended run does not time
// out. The child is polled too: its own children hold the socket, so its death may not close it.
void Bridge::wait_for(short event) {
  pollfd socket{socket_->number(), event, 0};
  if (::poll(&socket, event != 0 ? 1 : 0, poll_interval_milliseconds) != 0) return;
  if (!child_) {
    if (event == 0) throw Failure("the calling program has stopped answering");
    return;
  }
  if (const std::optional<int> status = child_->poll()) {
    is_broken_ = true;
    throw Failure("its Python process " + describe_exit(*status));
  }
  if (is_starting_ && !is_closing_ && waited_ >= silent_start_seconds)
    inform_once("waiting for Python to start and to import what it needs");
  if ((waited_ += poll_interval_milliseconds / 1e3) >= limit_) {
    is_broken_ = true;
    throw Failure(fmt::format("its Python process has stalled: no answer within {}{} s",
                              limit_ == timeout_ ? "sync.timeout, " : "", limit_));
  }
}

}  // namespace rltrain
