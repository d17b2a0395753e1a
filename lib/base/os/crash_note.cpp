#include "base/os/crash_note.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>

namespace rltrain {
namespace {

struct FatalSignal {
  int number;
  std::string_view note;
  struct sigaction previous{};
};

std::array<FatalSignal, 5> fatal_signals{{{SIGSEGV, "error: the run crashed with SIGSEGV\n"},
                                          {SIGBUS, "error: the run crashed with SIGBUS\n"},
                                          {SIGFPE, "error: the run crashed with SIGFPE\n"},
                                          {SIGILL, "error: the run crashed with SIGILL\n"},
                                          {SIGABRT, "error: the run crashed with SIGABRT\n"}}};
std::atomic<int> note_descriptor = -1;

void write_note(int number, siginfo_t* info, void*) {
  for (const FatalSignal& signal : fatal_signals) {
    if (signal.number != number) continue;
    for (const int descriptor : {note_descriptor.load(), STDERR_FILENO}) [[maybe_unused]]
      const ssize_t written = ::write(descriptor, signal.note.data(), signal.note.size());
    ::sigaction(number, &signal.previous, nullptr);
  }
  // A fault recurs when the handler returns. A signal that a process sent must be raised again.
  if (info->si_code <= 0) ::raise(number);
}

}  // namespace

CrashNote::CrashNote(const File& file) {
  note_descriptor = file.descriptor();
  struct sigaction action{};
  action.sa_sigaction = write_note;
  action.sa_flags = SA_SIGINFO;
  for (FatalSignal& signal : fatal_signals) ::sigaction(signal.number, &action, &signal.previous);
}

CrashNote::~CrashNote() {
  for (const FatalSignal& signal : fatal_signals)
    ::sigaction(signal.number, &signal.previous, nullptr);
}

}  // namespace rltrain
