#include <fmt/format.h>

#include <cmath>

#include "base/error.hpp"
#include "base/text/quantities.hpp"
#include "command.hpp"
#include "config/toml_writer.hpp"
#include "report/score_grid.hpp"
#include "signals.hpp"
#include "sweep/designer.hpp"
#include "sweep/proposals.hpp"
#include "terminal/leader_board.hpp"
#include "terminal/table.hpp"

namespace rltrain {
namespace {

void preview(const SweepDesign& design, const CommandContext& context) {
  Value::Array trials;
  std::vector<Names> rows{{"trial", "variant"}};
  for (const Value::Member& parameter : design.trials.front().parameters.members())
    rows[0].push_back(parameter.key);
  for (const SweepTrial& trial : design.trials) {
    trials.push_back(Value::table({{"trial", trial.name()},
                                   {"variant", trial.variant},
                                   {"parameters", trial.parameters},
                                   {"group", trial.group}}));
  }
  const int digits = parameter_digits(trials);
  for (const SweepTrial& trial : design.trials) {
    Names& row = rows.emplace_back(Names{trial.name(), to_label(trial.variant)});
    for (const Value::Member& parameter : trial.parameters.members())
      row.push_back(to_label(parameter.value, digits));
  }
  const SweepOptions& options = design.options;
  const std::optional<double> seconds = design.trials.front().time_budget;
  Names budgets;
  for (std::size_t rung = 0; rung < design.rung_count(); ++rung)
    budgets.push_back(format_count(design.budget(design.trials.front(), rung)));
  const std::size_t later = (design.most_trials() - options.draws()) * design.points.size();
  const std::vector<Names> totals{
      {"Search:",
       fmt::format("{} x {} runs (trials x seeds){}", trials.size(), options.seeds.size(),
                   later == 0 ? ""
                              : fmt::format(", then up to {} trials that follow from their results",
                                            later))},
      {"Steps:",
       join(budgets, ", then ") +
           (seconds ? fmt::format(", or as many as fit a time budget of {} s", *seconds) : "")},
      {"Confirmation:",
       fmt::format("up to {} x {} x {} runs (groups x leaders x fresh seeds)", design.groups.size(),
                   options.leaders, options.fresh_seeds().size())}};
  context.print(Value::table({{"sweep", design.definition}, {"trials", trials}}),
                format_table(rows) + "\n" + format_table(totals));
}

std::string format_lineage(const Value::Array& lineage) {
  std::vector<Names> rows{{"from step", "trial"}};
  for (const Value::Member& parameter : lineage.front().at("parameters").members())
    rows[0].push_back(parameter.key);
  for (const Value& stage : lineage) {
    Names& row = rows.emplace_back(
        Names{format_count(stage.at("step").integer()), stage.at("trial").string()});
    for (const Value::Member& parameter : stage.at("parameters").members())
      row.push_back(to_label(parameter.value, parameter_digits(lineage)));
  }
  return fmt::format("The winner's lineage and schedule:\n{}\n", format_table(rows, "  "));
}

/// How good the winners are. A sweep from an earlier release may not say.
std::string format_verdicts(const Value& summary) {
  std::string text;
  for (const Value& trial : summary.at("trials").items()) {
    const Value* holdout = trial.find("holdout");
    if (trial.at("winner") != true || holdout == nullptr || holdout->is_null()) continue;
    text += fmt::format("Trial {} scores {} on held-out episodes", trial.at("trial").string(),
                        to_label(*holdout));
    if (const Value& interval = trial.at("interval"); !interval.is_null())
      text += fmt::format(" (95% interval {} to {})", to_label(interval.items()[0]),
                          to_label(interval.items()[1]));
    if (!trial.at("baseline").is_null())
      text += ", and random play " + to_label(trial.at("baseline"));
    text += "\n";
  }
  if (const Value* ranked = summary.find("across_tasks"))
    text += fmt::format("\nOver all tasks:\n{}\n", to_text(across_tasks_table(*ranked)));
  return text;
}

std::string format_outcome(const Value& summary, const std::string& program) {
  std::string text = format_leaders(summary, 10) + "\n";
  std::int64_t failures = 0;
  for (const Value& trial : summary.at("trials").items())
    failures += trial.at("failures").integer();
  if (failures > 0)
    text += fmt::format(
        "{} of the runs failed: sweep.json has the causes, and the same command tries them again\n",
        failures);
  if (summary.at("status") != "completed")
    return text + "Interrupted: the same command continues the sweep\n";
  const Value::Array winners = winners_of(summary);
  if (winners.empty()) return text;
  text += format_verdicts(summary);
  if (const Value* lineage = summary.find_path("best.lineage"))
    text += format_lineage(lineage->items());
  const auto has_arrived = [](const Value& winner) {
    return !winner.at("score").is_null() && std::isfinite(winner.at("score").number());
  };
  if (summary.at("sweep").at("score") == "time" && !std::ranges::all_of(winners, has_arrived))
    text += "Too few runs reached eval.target, so the mean evaluation has picked the winner\n";
  const Path directory = summary.at("directory").string();
  for (const Value& winner : winners) {
    text += fmt::format(
        "{} {} run {}\n",
        winners.size() == 1 ? "Train the winner:" : "Train a winner:  ", shell_quote(program),
        shell_quote((directory / winner.at("config").string()).string()));
  }
  return text + fmt::format("Report:           {} report {} --out report.html\n",
                            shell_quote(program), shell_quote(directory.string()));
}

class SweepCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("FILE", file_, "A config with a [sweep] table");
    arguments.assignments(assignments_);
    arguments.option("--out", "DIR", out_, "By default runs/<the file's stem>");
    arguments.option("--jobs", "N", jobs_,
                     "Runs at once; by default as many as have a core for each worker");
    arguments.flag("--dry-run", dry_run_, "Check and list the trials, and run nothing");
  }

  int execute(CommandContext& context) override {
    std::optional<std::size_t> jobs;
    if (jobs_) decode({*jobs_, "--jobs", {.low = {{1, true}}}}, jobs);
    if (out_ == "") throw UsageError("--out is empty");
    const SweepDirectory directory(out_ ? Path(*out_) : "runs" / Path(file_).stem());
    SweepDesign design =
        design_sweep(load_layers({file_}), parse_assignments(assignments_), directory);
    context.log.warn_of(design.notices);
    if (dry_run_) {
      make_proposer(design);  // Throws if the method lacks something that it needs.
      preview(design, context);
      return 0;
    }
    Requests& requests = listen_for_signals();
    requests.defers_signals = true;
    const Value summary = run_sweep(
        std::move(design), {directory, jobs, context.log, requests, LeaderBoard(context.log)});
    context.log.status("");
    context.print(summary, format_outcome(summary, context.command_line.front()));
    if (summary.at("status") != "completed") return 128 + requests.signal;
    for (const Value& group : summary.at("groups").items()) {
      if (group.at("best").is_null())
        throw Failure(winners_of(summary).empty()
                          ? "there is no winner: the runs failed"
                          : "there is no winner for " + to_inline_toml(group.at("by")) +
                                ": its runs failed");
    }
    return 0;
  }

 private:
  std::string file_;
  Names assignments_;
  std::optional<std::string> out_, jobs_;
  bool dry_run_ = false;
};

}  // namespace

std::unique_ptr<Command> make_sweep_command() { return std::make_unique<SweepCommand>(); }

}  // namespace rltrain
