#include "signals.hpp"

#include <unistd.h>

#include <csignal>
#include <ctime>

namespace rltrain {
namespace {

Requests requests;
std::atomic<double> first_signal_at = 0;

double now() {
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

void request_stop(int signal) {
  if (!requests.defers_signals) ::_exit(128 + signal);
  // timeout(1) and some launchers send one signal twice: to the process, and to its group.
  constexpr double echo_seconds = 0.02;
  const double arrived = now();
  double first = 0;
  if (first_signal_at.compare_exchange_strong(first, arrived)) {
    requests.signal = signal;
  } else if (signal != SIGHUP && arrived - first > echo_seconds) {
    // A dropped terminal sends SIGHUP more than once, so a repeated SIGHUP must not force an exit.
    ::_exit(128 + signal);
  }
}

void handle(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  ::sigaction(signal, &action, nullptr);
}

}  // namespace

Requests& listen_for_signals() {
  handle(SIGINT, request_stop);
  handle(SIGTERM, request_stop);
  // nohup(1) starts a program with SIGHUP ignored, and it must stay so.
  struct sigaction inherited{};
  ::sigaction(SIGHUP, nullptr, &inherited);
  if (inherited.sa_handler != SIG_IGN) handle(SIGHUP, request_stop);
  handle(SIGUSR1, [](int) { requests.checkpoint = true; });
  return requests;
}

}  // namespace rltrain
