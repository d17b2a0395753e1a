#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "base/os/env_log.hpp"
#include "bridge/bridge.hpp"
#include "command_line.hpp"
#include "config/key_error.hpp"
#include "train/loop/deadline.hpp"

namespace rltrain {
namespace {

using namespace std::chrono_literals;

/// Opens /dev/null read-only on each closed standard stream. Otherwise the next file opened would
/// get that descriptor, and messages would be written into it.
void occupy_closed_streams() {
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
  }
}

int report(CommandContext& context, std::string_view message, int status) {
  Communicator* const communicator = context.communicator && context.communicator->size() > 1
                                         ? context.communicator.get()
                                         : nullptr;
  // The root usually reports the same error and aborts this rank, so wait to avoid printing it
  // twice.
  if (communicator != nullptr && !communicator->is_root()) std::this_thread::sleep_for(1500ms);
  context.log.status("");
  context.log.error(message);
  if (communicator == nullptr) return status;
  std::this_thread::sleep_for(100ms);    // For the launcher to pass the message on.
  const Deadline deadline(5, "to end");  // The launcher may be out of reach.
  communicator->abort(status);
  return status;
}

}  // namespace
}  // namespace rltrain

int main(int argc, char** argv) {
  using namespace rltrain;
  occupy_closed_streams();
  // Failed writes are reported as errors, not by a silent death.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // Never destroyed: a stalled worker may outlive `main`.
  static CommandContext& context = *new CommandContext;
  context.command_line.assign(argv, argv + argc);
  set_env_log(context.log);
  try {
    caller();
    const std::unique_ptr<Command> command = parse_command_line(context);
    return command ? command->execute(context) : 0;
  } catch (const KeyError& error) {  // From a flag, so there is no file or line to show.
    return report(context, locate(error, Value::table()).what(), 2);
  } catch (const UsageError& error) {
    return report(context, error.what(), 2);
  } catch (const std::bad_alloc&) {
    return report(context, "out of memory", 1);
  } catch (const std::exception& error) {
    return report(context, error.what(), 1);
  }
}
