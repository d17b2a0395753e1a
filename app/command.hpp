#pragma once

#include <memory>
#include <span>

#include "arguments.hpp"
#include "base/os/log.hpp"
#include "base/value.hpp"
#include "sync/communicator.hpp"

namespace rltrain {

/// The process-wide state that a command uses.
struct CommandContext {
  Log log;
  Names command_line;
  bool json = false;
  /// Set by a command that trains.
  std::unique_ptr<Communicator> communicator;

  /// Writes to stdout. Throws Failure if stdout is closed or full.
  static void print(std::string_view text);
  /// Prints `document` under --json, and otherwise `text`.
  void print(const Value& document, std::string_view text) const;
};

class Command {
 public:
  virtual ~Command() = default;
  virtual void declare(Arguments& arguments) = 0;
  /// Returns the exit status, or throws.
  virtual int execute(CommandContext& context) = 0;
};

struct CommandEntry {
  const char* name;
  const char* help;
  const char* example;
  std::unique_ptr<Command> (*make)();
};

std::span<const CommandEntry> commands();

std::unique_ptr<Command> make_auto_command();
std::unique_ptr<Command> make_best_command();
std::unique_ptr<Command> make_check_command();
std::unique_ptr<Command> make_compare_command();
std::unique_ptr<Command> make_eval_command();
std::unique_ptr<Command> make_export_command();
std::unique_ptr<Command> make_init_command();
std::unique_ptr<Command> make_inspect_command();
std::unique_ptr<Command> make_list_command();
std::unique_ptr<Command> make_plot_command();
std::unique_ptr<Command> make_report_command();
std::unique_ptr<Command> make_resume_command();
std::unique_ptr<Command> make_run_command();
std::unique_ptr<Command> make_stop_command();
std::unique_ptr<Command> make_sweep_command();

}  // namespace rltrain
