#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "command_line.hpp"
#include "config/key_error.hpp"

namespace rltrain {
namespace {

using namespace std::chrono_literals;

/// A closed standard stream's number would go to the next file opened, and messages with it. This
/// holds the number with a descriptor that still refuses writes.
void occupy_closed_streams() {
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
  }
}

int report(Context& context, std::string_view message, int status) {
  Communicator* const communicator = context.communicator && context.communicator->size() > 1
                                         ? context.communicator.get()
                                         : nullptr;
  // The root usually has the same to say, or has been told, and ends this rank before it speaks.
  if (communicator != nullptr && !communicator->is_root()) std::this_thread::sleep_for(1500ms);
  context.log.status("");
  context.log.error(message);
  if (communicator == nullptr) return status;
  std::this_thread::sleep_for(100ms);  // For the launcher to pass the message on.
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
  static Context& context = *new Context;
  context.command_line.assign(argv, argv + argc);
  try {
    const std::unique_ptr<Command> command = parse_command_line(context);
    return command ? command->execute(context) : 0;
  } catch (const KeyError& error) {  // About a flag, which has no line to show.
    return report(context, locate(error, Value::table()).what(), 2);
  } catch (const UsageError& error) {
    return report(context, error.what(), 2);
  } catch (const std::bad_alloc&) {
    return report(context, "out of memory", 1);
  } catch (const std::exception& error) {
    return report(context, error.what(), 1);
  }
}
