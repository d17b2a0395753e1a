#include <fmt/format.h>

#include <charconv>

#include "base/os/replace_file.hpp"
#include "base/text/quantities.hpp"
#include "command.hpp"
#include "config/toml_writer.hpp"
#include "drafter.hpp"
#include "env/gymnasium/interpreters.hpp"
#include "race_planner.hpp"
#include "signals.hpp"
#include "sweep/designer.hpp"
#include "sweep/sweeper.hpp"
#include "terminal/leader_board.hpp"
#include "terminal/race_summary.hpp"

namespace rltrain {
namespace {

namespace fs = std::filesystem;

/// "90", "90s", "10m" or "1.5h", in seconds.
double parse_duration(const std::string& text) {
  const std::size_t unit =
      text.empty() ? std::string::npos : std::string_view("smh").find(text.back());
  double number = 0;
  const std::string digits = text.substr(0, text.size() - (unit == std::string::npos ? 0 : 1));
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  const double seconds = number * (unit == 2 ? 3600 : unit == 1 ? 60 : 1);
  if (error != std::errc() || end != digits.data() + digits.size() ||
      !(seconds >= 1 && seconds <= 2000 * 3600))
    throw UsageError(
        fmt::format("--time {}: write from 1s to 2000h, such as 90s, 10m or 2h", text));
  return seconds;
}

class AutoCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("ENV", name_, Drafter::name_help);
    arguments.option("--time", "T", time_,
                     "The wall time for everything, such as 90s or 2h; by default 10m");
    arguments.option("--out", "DIR", out_, "By default runs/auto-ENV");
    arguments.assignments(assignments_);
  }

  int execute(CommandContext& context) override {
    const Clock::time_point start = Clock::now();
    const double seconds = parse_duration(time_.value_or("10m"));
    if (out_ == "") throw UsageError("--out is empty");
    const SweepDirectory directory(out_ ? Path(*out_) : default_directory());
    const Value overrides = parse_assignments(assignments_);
    for (const char* key : {"run.steps", "run.seconds", "run.stop_at", "sweep"}) {
      if (overrides.find_path(key) != nullptr)
        throw UsageError(fmt::format("auto sets '{}' itself, from --time", key));
    }
    // The same command continues the race that it planned, whatever a new probe would find.
    const std::string request = describe_request(seconds, overrides);
    if (directory.holds_sweep()) {
      require_same_race(directory, request);
    } else {
      write_race(directory, overrides, seconds, request, context.log);
    }

    SweepDesign design = design_race(directory);
    Requests& requests = listen_for_signals();
    requests.defers_signals = true;
    const Value summary = run_sweep(std::move(design), {directory, race_lanes(), context.log,
                                                        requests, LeaderBoard(context.log), start});
    context.log.status("");
    context.print(summary, summarize_race(summary, context.command_line.front()));
    if (summary.at("status") != "completed") return 128 + requests.signal;
    if (summary.at("best").is_null())
      throw Failure("every candidate failed; the warnings above have the causes");
    return 0;
  }

 private:
  Path default_directory() const {
    std::string name = Path(name_).filename();
    std::ranges::replace_if(name, [](char letter) { return !is_plain_name({&letter, 1}); }, '-');
    return Path("runs") / ("auto-" + name);
  }

  /// The first line of auto.toml.
  std::string describe_request(double seconds, const Value& overrides) const {
    Names settings;
    for (const auto& [key, value] : flatten(overrides))
      settings.push_back(fmt::format(" {}={}", key, to_inline_toml(value)));
    std::ranges::sort(settings);
    return fmt::format("# rltrain auto {} for {} s{}\n", to_inline_toml(name_), seconds,
                       join(settings, ""));
  }

  static void require_same_race(const SweepDirectory& directory, const std::string& request) {
    const std::string path = directory.path().string();
    if (!fs::exists(directory.race()))
      throw UsageError(fmt::format("{} holds a sweep: choose another --out", path));
    if (read_file(directory.race()).starts_with(request)) return;
    throw UsageError(
        fmt::format("{} holds a race with another ENV, --time or --set, as the first line of {} "
                    "says: choose another --out",
                    path, directory.race().string()));
  }

  /// A plan that is refused is not left behind.
  static SweepDesign design_race(const SweepDirectory& directory) try {
    return design_sweep(load_layers({directory.race()}), Value::table(), directory);
  } catch (const UsageError&) {
    if (!directory.holds_sweep()) {
      fs::remove(directory.race());
      if (fs::is_empty(directory.path())) fs::remove(directory.path());
    }
    throw;
  }

  void write_race(const SweepDirectory& directory, const Value& overrides, double seconds,
                  const std::string& request, Log& log) const {
    directory.require_empty_or_sweep();
    const InterpreterPool interpreters;
    Drafter drafter(name_, overrides, std::nullopt, "a candidate's config");
    const Value race = plan_race(drafter, overrides, seconds, log);
    Names names;
    for (const Value::Member& variant : race.at("sweep").at("variants").members())
      names.push_back(variant.key);
    log.info(names.size() == 1 ? fmt::format("training {}, with no race", names[0])
                               : "racing " + join(names, "; "));
    make_directories(directory.path());
    replace_file(directory.race(), request + "\n" + to_toml(race));
  }

  std::string name_;
  std::optional<std::string> time_, out_;
  Names assignments_;
};

}  // namespace

std::unique_ptr<Command> make_auto_command() { return std::make_unique<AutoCommand>(); }

}  // namespace rltrain
