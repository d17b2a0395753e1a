#include "base/os/log.hpp"

#include <fcntl.h>
#include <spdlog/details/null_mutex.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <vector>

#include "base/error.hpp"

namespace rltrain {
namespace {

bool is_capable_terminal(int descriptor) {
  const char* kind = std::getenv("TERM");
  return ::isatty(descriptor) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

/// Appends each line at once. spdlog's own file sink would create a deleted directory again.
class FileSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  explicit FileSink(const Path& path) : file_(path, O_WRONLY | O_CREAT | O_APPEND) {}

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    file_.write({line.data(), line.size()});
  }
  void flush_() override {}

  File file_;
};

}  // namespace

struct Log::State {
  using Level = spdlog::level::level_enum;

  bool console = true;
  bool terminal = false;
  std::mutex mutex;
  std::string status;
  std::ptrdiff_t drawn_rows = 0;  // Rows of the status above the cursor.
  std::unique_ptr<spdlog::logger> file;
  std::vector<std::pair<Level, std::string>> backlog;

  void record(Level level, std::string_view message) {
    if (file) {
      file->log(level, "{}", message);
    } else {
      backlog.emplace_back(level, message);
    }
  }

  /// Writes `lines` above the status. The status is drawn without line wrapping, so that its height
  /// is known.
  void show(std::string_view lines) {
    if (!console) return;
    std::string text(lines);
    if (terminal) {
      const std::string cursor_up = drawn_rows > 0 ? fmt::format("\x1b[{}A", drawn_rows) : "";
      text = fmt::format("\r{}\x1b[J{}\x1b[?7l{}\x1b[?7h", cursor_up, lines, status);
      drawn_rows = std::ranges::count(status, '\n');
    }
    std::fwrite(text.data(), 1, text.size(), stderr);
  }

  void emit(Level level, std::string_view label, int colour, std::string_view message) {
    const std::scoped_lock lock(mutex);
    record(level, message);
    const bool paint = !label.empty() && wants_colour(STDERR_FILENO);
    show(paint ? fmt::format("\x1b[1;{}m{}\x1b[0m{}\n", colour, label, message)
               : fmt::format("{}{}\n", label, message));
  }
};

Log::Log(Console console) : state_(std::make_unique<State>()) {
  state_->console = console == Console::on;
  state_->terminal = state_->console && is_capable_terminal(STDERR_FILENO);
}

Log::~Log() = default;

void Log::copy_to(const Path& path) {
  const std::scoped_lock lock(state_->mutex);
  if (std::ifstream old(path); old.seekg(-1, std::ios::end) && old.get() != '\n')
    std::ofstream(path, std::ios::app) << '\n';  // A crash left the last line incomplete.
  state_->file = std::make_unique<spdlog::logger>("run", std::make_shared<FileSink>(path));
  state_->file->set_error_handler([state = state_.get()](const std::string& cause) {
    state->file->set_level(spdlog::level::off);
    state->show(fmt::format("warning: the log is given up: {}\n", cause));
  });
  state_->file->set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
  for (const auto& [level, message] : state_->backlog) state_->record(level, message);
  state_->backlog.clear();
}

void Log::info(std::string_view message) { state_->emit(spdlog::level::info, "", 0, message); }
void Log::warn(std::string_view message) {
  state_->emit(spdlog::level::warn, "warning: ", 33, message);
}
void Log::error(std::string_view message) {
  state_->emit(spdlog::level::err, "error: ", 31, message);
}

void Log::record(std::string_view message) {
  const std::scoped_lock lock(state_->mutex);
  state_->record(spdlog::level::info, message);
}

bool Log::is_terminal() const { return state_->terminal; }

void Log::status(std::string_view lines) {
  if (!state_->terminal) return;
  const std::scoped_lock lock(state_->mutex);
  state_->status = lines;
  state_->show("");
}

Names warnings_in(std::string_view log_text) {
  constexpr std::size_t label_at = std::string_view("2000-01-01 00:00:00.000").size();
  constexpr std::string_view label = " warning: ";
  Names warnings;
  for (const std::string& line : split(log_text, '\n')) {
    if (line.size() > label_at && line.compare(label_at, label.size(), label) == 0)
      warnings.push_back(line.substr(label_at + label.size()));
  }
  return warnings;
}

bool wants_colour(int descriptor) {
  const char* no_color = std::getenv("NO_COLOR");
  return is_capable_terminal(descriptor) && (no_color == nullptr || *no_color == '\0');
}

}  // namespace rltrain
