#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "base/os/machine.hpp"
#include "base/os/replace_file.hpp"
#include "base/text/quantities.hpp"
#include "command.hpp"
#include "config/key_error.hpp"
#include "config/toml_writer.hpp"
#include "drafter.hpp"
#include "env/gymnasium/interpreters.hpp"
#include "signals.hpp"
#include "sweep/designer.hpp"
#include "sweep/sweeper.hpp"
#include "terminal/leader_board.hpp"
#include "terminal/race_summary.hpp"
#include "train/init/budget.hpp"
#include "train/init/candidates.hpp"
#include "train/run/rehearsal.hpp"
#include "train/run/start_settings.hpp"

namespace rltrain {
namespace {

namespace fs = std::filesystem;

/// Runs race two at a time, each on half the cores, and the best two run to the end.
constexpr std::size_t lanes = 2, most_candidates = 8;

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

/// Turns what the probe saw into a sweep of the method `race`.
class RacePlanner {
 public:
  RacePlanner(Drafter& drafter, const Value& overrides, double seconds, Log& log)
      : drafter_(drafter), overrides_(overrides), seconds_(seconds), log_(log) {
    const Clock::time_point start = Clock::now();
    first_.emplace(drafter.plan());
    startup_ = first_->config.env->is_remote() ? seconds_between(start, Clock::now()) : 0;
    episode_seconds_ = likely_length(first_->config, drafter.profile) *
                       drafter.profile.steps_per_turn * drafter.seconds_per_step;
  }

  Value plan() {
    std::vector<Candidate> candidates = list_candidates(drafter_.profile, drafter_.given());
    respect_overrides(candidates, overrides_);
    std::size_t count =
        std::min(candidates.size(), first_->config.env->is_shared ? 1 : most_candidates);
    // Where even four would starve, one candidate on all cores does better than two on half.
    while (count > 1 && first_slice(count) < least_slice()) count = count > 4 ? 4 : 1;
    Value variants = Value::table();
    for (const Candidate& candidate : candidates) {
      if (variants.members().size() == count) break;
      const Value config = settle(candidate, count, variants.members().empty());
      const auto is_same = [&](const Value::Member& other) {
        return without_length(other.value) == without_length(config);
      };
      if (!config.is_null() && std::ranges::none_of(variants.members(), is_same))
        variants.set(candidate.name, config);
    }
    const Value* seed = overrides_.find_path("run.seed");
    return Value::table(
        {{"sweep", Value::table({{"method", "race"},
                                 {"seconds", seconds_},
                                 {"seeds", Value::Array(1, seed != nullptr ? *seed : Value(1))},
                                 {"rungs", variants.members().size() > 4 ? 3 : 2},
                                 {"reduction", 2},
                                 {"leaders", lanes},
                                 {"variants", variants}})}});
  }

 private:
  static Value without_length(Value config) {
    if (Value* run = config.find("run")) run->erase("steps");
    return config;
  }

  double first_slice(std::size_t count) const {
    const auto at_once = static_cast<double>(std::min({lanes, usable_cores(), count}));
    return SweepOptions::race_rung_share * seconds_ /
           std::ceil(static_cast<double>(count) / at_once);
  }
  /// In a shorter one, a candidate would learn too little to be judged.
  double least_slice() const {
    constexpr double least_steps = 2000, least_episodes = 10;
    return 2 * startup_ +
           std::max(least_steps * drafter_.seconds_per_step, least_episodes * episode_seconds_);
  }

  /// The candidate's whole config. Null if it cannot run here, unless it is the first.
  Value settle(const Candidate& candidate, std::size_t count, bool is_first) const try {
    Value changes = candidate.changes;
    assign(changes, shares_of_machine(count));
    Config config = drafter_.resolve(drafter_.write(candidate.recipe, changes));
    const bool has_same_spaces = spaces_key(config) == spaces_key(first_->config);
    const Plan plan = plan_new_run(
        std::move(config), has_same_spaces ? std::optional(first_->spaces()) : std::nullopt);
    const StepCosts costs = rehearse(plan);
    const double step = drafter_.seconds_per_step + costs.acting + costs.learning;
    const auto round = static_cast<double>(plan.config.env->count *
                                           plan.config.algorithm->expected_rollout_length());
    const auto warmup = static_cast<double>(plan.config.algorithm->warmup_steps());
    if (!is_first && 2 * (round * step + warmup * drafter_.seconds_per_step) > first_slice(count))
      return {};
    Value resolved = plan.config.resolved;
    resolved.find("run")->erase("seed");
    // A first guess at what a finalist reaches, until the race has measured its speed.
    resolved.find("run")->set("steps",
                              std::max<std::int64_t>(std::llround(0.6 * seconds_ / step), 1));
    if (overrides_.find_path("eval.every") == nullptr) resolved.find("eval")->erase("every");
    return resolved;
  } catch (const UsageError& refusal) {
    if (is_first) throw;
    log_.record(fmt::format("'{}' is no candidate: {}", candidate.name, refusal.what()));
    return {};
  }

  /// The cores and the evaluation episodes that each of `count` candidates can afford.
  Value shares_of_machine(std::size_t count) const {
    const EnvOptions& env = *first_->config.env;
    const std::size_t cores = std::max<std::size_t>(usable_cores() / std::min(count, lanes), 1);
    Names assignments;
    if (!env.is_remote())
      assignments.push_back(fmt::format("run.threads={}", std::min<std::size_t>(cores, 8)));
    if (env.is_remote() && !env.is_shared && !has_cheap_steps(drafter_.profile))
      assignments.push_back(fmt::format("env.processes={}", cores));
    constexpr double evaluation_share = 0.06;
    const double affordable = evaluation_share * first_slice(count) / episode_seconds_;
    if (!first_->config.self_play)
      assignments.push_back(
          fmt::format("eval.episodes={}", std::floor(std::clamp(affordable, 2.0, 30.0))));
    return parse_assignments(assignments);
  }

  Drafter& drafter_;
  const Value& overrides_;
  double seconds_;
  Log& log_;
  std::optional<Plan> first_;
  double startup_ = 0, episode_seconds_ = 0;
};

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
    const Value summary =
        run_sweep(std::move(design), {directory, std::min(lanes, usable_cores()), context.log,
                                      requests, LeaderBoard(context.log), start});
    context.log.status("");
    context.print(summary, summarize_race(summary, context.command_line.front()));
    if (summary.at("status") != "completed") return 128 + requests.signal;
    if (summary.at("best").is_null())
      throw Failure("every finalist failed; the warnings above have the causes");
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
    const Value race = RacePlanner(drafter, overrides, seconds, log).plan();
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
