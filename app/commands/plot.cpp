#include "base/os/replace_file.hpp"
#include "command.hpp"
#include "renaming.hpp"
#include "report/figure.hpp"
#include "run_selection.hpp"
#include "store/output_file.hpp"

namespace rltrain {
namespace {

std::vector<std::string*> names_in(Figure& figure) {
  std::vector<std::string*> names{&figure.x_title, &figure.y_title};
  for (std::string& name : figure.names) names.push_back(&name);
  for (Figure::Line& line : figure.lines) {
    if (!line.task.empty()) names.push_back(&line.task);
  }
  return names;
}

class PlotCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    selection_.declare(arguments);
    arguments.required("--out", out_, "The .svg file to write, or a .csv for its numbers");
    arguments.option("--metric", "M", metric_,
                     "An evaluation metric, SPLIT/M, or a training metric; by default eval.metric");
    arguments.option("--x", "steps|seconds", axis_, "By default steps");
    arguments.option("--band", "quartiles|interval", band_,
                     "The runs' quartiles, by default; or a 95% interval of the line");
    arguments.flag("--profile", draws_profile_,
                   "With --tasks: the share of runs above each normalised score");
    arguments.repeated("--rename", "OLD=NEW", renamings_,
                       "Another name for a line, a panel or an axis; may be repeated");
  }

  int execute(CommandContext& context) override {
    check_output_path("--out", out_, {".svg", ".csv"});
    const auto axis =
        static_cast<Axis>(decode_choice({axis_.value_or("steps"), "--x"}, axis_names()));
    const auto band = static_cast<Band>(
        decode_choice({band_.value_or("quartiles"), "--band"}, {"quartiles", "interval"}));
    if (draws_profile_ && (!selection_.task_key() || metric_ || axis_ || band_))
      throw UsageError("--profile needs --tasks, and takes no --metric, --x or --band");
    if (!draws_profile_ && selection_.has_references())
      throw UsageError("--normalize is for --profile: a panel shows its task's own scores");
    const std::vector<RunGroup> groups = selection_.load(context.log);
    const std::string metric = metric_.value_or(groups.front().runs.front()->criterion.metric);
    const Names names = selection_.names_of(groups);
    Figure figure =
        draws_profile_
            ? draw_profile(groups, names, context.log)
            : make_figure(groups, names, {metric, axis, band, selection_.task_key()}, context.log);
    rename_all(names_in(figure), renamings_);
    const bool is_csv = lowercase(Path(out_).extension().string()) == ".csv";
    write_output(out_, is_csv ? to_csv(figure) : to_svg(figure));

    Value::Array lines;
    for (const Figure::Line& line : figure.lines)
      lines.push_back(drop_unset(Value::table({{"name", figure.names[line.group]},
                                               {"task", line.task.empty() ? Value() : line.task},
                                               {"runs", line.runs}})));
    context.print(Value::table({{"out", out_}, {"metric", figure.metric}, {"lines", lines}}),
                  out_ + "\n");
    return 0;
  }

 private:
  Figure draw_profile(const std::vector<RunGroup>& groups, const Names& names, Log& log) const {
    const ScoreGrid grid = selection_.score_grid(groups, "best");
    log.warn_of(grid.left_out);
    return make_profile(grid, names, log);
  }

  RunSelection selection_;
  bool draws_profile_ = false;
  std::string out_;
  std::optional<std::string> metric_, axis_, band_;
  Names renamings_;
};

}  // namespace

std::unique_ptr<Command> make_plot_command() { return std::make_unique<PlotCommand>(); }

}  // namespace rltrain
