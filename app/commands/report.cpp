#include "report/report.hpp"

#include <thread>

#include "base/clock.hpp"
#include "base/os/replace_file.hpp"
#include "command.hpp"
#include "signals.hpp"
#include "store/output_file.hpp"

namespace rltrain {
namespace {

using namespace std::chrono_literals;

/// Watching ends when nothing has run for this long, which outlasts the gaps in a script or a
/// sweep.
constexpr auto idle_limit = 5s;

class ReportCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.several("PATH", paths_, "Runs, sweeps, or directories that hold them");
    arguments.required("--out", out_, "The HTML file to write");
    arguments.flag("--watch", watches_,
                   "Keep rewriting the report while runs train; the page reloads itself");
  }

  int execute(CommandContext& context) override {
    check_output_path("--out", out_, {".html", ".htm"});
    const int signal = watches_ ? watch(context.log) : 0;
    write_output(out_, make_report({paths_.begin(), paths_.end()}, context.log).html);
    context.print(Value::table({{"report", out_}}), out_ + "\n");
    return signal == 0 ? 0 : 128 + signal;
  }

 private:
  /// Returns the signal that ended the watch, or 0.
  int watch(Log& log) const {
    Requests& requests = listen_for_signals();
    requests.defers_signals = true;
    log.info("rewriting " + out_ + " until the runs have ended");
    std::string written;
    Clock::time_point active_at = Clock::now();
    for (Clock::time_point start = active_at; requests.signal == 0; start = Clock::now()) {
      const Report report = report_so_far();
      const bool has_changed = !report.html.empty() && report.html != written;
      if (has_changed) write_output(out_, written = report.html);
      if (has_changed || report.has_running) active_at = start;
      if (start - active_at >= idle_limit) break;
      // Watching takes at most a fifth of a core from the runs.
      const Clock::time_point next =
          start + std::max<Clock::duration>(1s, 5 * (Clock::now() - start));
      while (requests.signal == 0 && Clock::now() < next) std::this_thread::sleep_for(50ms);
    }
    return requests.signal;
  }

  /// Empty if there is nothing to show yet. The last report gives any warning or error, once.
  Report report_so_far() const try {
    Log silent(Log::Console::off);
    return make_report({paths_.begin(), paths_.end()}, silent, Reloading::yes);
  } catch (const std::runtime_error&) {
    return {};
  }

  Names paths_;
  std::string out_;
  bool watches_ = false;
};

}  // namespace

std::unique_ptr<Command> make_report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace rltrain
