// Messages for the person at the terminal, on stderr, and a timestamped copy in a file.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "base/os/file.hpp"
#include "base/text/strings.hpp"

namespace rltrain {

/// Safe to share between threads.
class Log {
 public:
  enum class Console { on, off };

  explicit Log(Console console = Console::on);
  ~Log();

  /// Appends every message to `path`, starting with the messages logged so far.
  void copy_to(const Path& path);

  void info(std::string_view message);
  void warn(std::string_view message);
  void warn_of(std::span<const std::string> messages) {
    for (const std::string& message : messages) warn(message);
  }
  void error(std::string_view message);
  /// Writes to the log file only, for something that the console shows in another form.
  void record(std::string_view message);

  bool is_terminal() const;
  /// On a terminal, replaces the lines that stay below the messages. Empty removes them.
  void status(std::string_view lines);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The warnings in the text of a log file.
Names warnings_in(std::string_view log_text);

/// Whether output to this file descriptor should be coloured: a terminal, and no NO_COLOR.
bool wants_colour(int descriptor);

}  // namespace rltrain
