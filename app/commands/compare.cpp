#include "base/error.hpp"
#include "base/os/replace_file.hpp"
#include "command.hpp"
#include "config/toml_writer.hpp"
#include "renaming.hpp"
#include "report/comparison.hpp"
#include "report/comparison_table.hpp"
#include "run_selection.hpp"
#include "store/output_file.hpp"
#include "terminal/table.hpp"

namespace rltrain {
namespace {

void drop_column(TextTable& table, const std::string& title) {
  const std::size_t column = decode_choice({title, "--drop"}, table.rows.front());
  if (table.rows.front().size() == 1) throw UsageError("--drop leaves no column");
  for (Names& row : table.rows) {
    if (column < row.size()) row.erase(row.begin() + static_cast<std::ptrdiff_t>(column));
  }
  if (column < table.label_columns) --table.label_columns;
}

/// The column titles and the row labels.
std::vector<std::string*> names_in(TextTable& table) {
  std::vector<std::string*> names;
  for (Names& row : table.rows) {
    const std::size_t count = &row == &table.rows.front() ? row.size() : table.label_columns;
    for (std::string& cell : std::span(row).first(count)) names.push_back(&cell);
  }
  return names;
}

class CompareCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    selection_.declare(arguments);
    arguments.option("--score", "best|final", score_,
                     "Which checkpoint's held-out score; by default best");
    arguments.option("--target", "X", target_,
                     "Also give the steps and seconds until an evaluation reached this");
    arguments.option("--format", "text|markdown|latex", format_, "By default text");
    arguments.repeated("--drop", "COLUMN", dropped_,
                       "Leave this column out of the table; may be repeated");
    arguments.repeated("--rename", "OLD=NEW", renamings_,
                       "Another name for a row or a column of the table; may be repeated");
    arguments.option("--csv", "FILE", csv_, "Also write the table as CSV");
  }

  int execute(CommandContext& context) override {
    if (csv_) check_output_path("--csv", *csv_, {".csv", ".txt"});
    ComparisonOptions options;
    const Names scores{"best", "final"};
    if (score_) options.score = scores[decode_choice({*score_, "--score"}, scores)];
    if (target_) decode({*target_, "--target"}, options.target);
    const auto format = std::array{to_text, to_markdown, to_latex}[decode_choice(
        {format_.value_or("text"), "--format"}, {"text", "markdown", "latex"})];
    const std::vector<RunGroup> groups = selection_.load(context.log);
    const bool spans_tasks = selection_.task_key().has_value();
    if (spans_tasks && target_)
      throw UsageError("--target is in one task's units, so it cannot go with --tasks");
    const Value document = spans_tasks
                               ? rank_across_tasks(selection_.score_grid(groups, options.score))
                               : to_value(compare(groups, options));
    TextTable table = spans_tasks ? across_tasks_table(document) : comparison_table(document);
    for (const std::string& title : dropped_) drop_column(table, title);
    rename_all(names_in(table), renamings_);
    if (csv_)
      write_output(*csv_, spans_tasks ? across_tasks_csv(document) : comparison_csv(document));
    context.print(document, format(table));
    return 0;
  }

 private:
  RunSelection selection_;
  std::optional<std::string> score_, target_, format_, csv_;
  Names dropped_, renamings_;
};

}  // namespace

std::unique_ptr<Command> make_compare_command() { return std::make_unique<CompareCommand>(); }

}  // namespace rltrain
