// The scores of several groups on several tasks, and their comparison on a normalised scale.
#pragma once

#include "metrics/over_tasks.hpp"
#include "report/markup.hpp"
#include "report/references.hpp"
#include "report/runs.hpp"

namespace rltrain {

struct ScoreGrid {
  struct Run {
    std::int64_t seed;
    double score;
    double baseline;  // Random play's score; NaN if it is unknown.
  };
  struct Row {
    std::string label;
    Value settings;
    std::vector<std::vector<Run>> runs;  // By task.
  };
  struct Task {
    std::string name;
    Goal goal;
    Reference reference{0, 1};
  };

  std::vector<Task> tasks;
  std::vector<Row> rows;
  /// Sentences on what the scores are, and on each task that is left out.
  Names notes{}, left_out{};

  /// Takes each task's reference from `file`. Without one, 0 is random play and 1 the best row, and
  /// a task on which no row beats random play is left out.
  void normalize(const std::optional<Path>& file);
  /// None if the row lacks a task.
  std::optional<TaskScores> scores_of(const Row& row) const;
  /// The row's missing tasks, and its missing seeds where it has fewer than the fullest cell.
  Names gaps_of(const Row& row) const;
};

/// The names of the tasks, which are the runs' values of `key`, in order.
Names task_names(const std::vector<RunGroup>& groups, const std::string& key);
/// The groups' completed runs. `score` is "best" or "final".
ScoreGrid make_score_grid(const std::vector<RunGroup>& groups, const std::string& key,
                          const std::string& score);

/// The document of `rltrain compare --tasks --json`, with the best row first.
Value rank_across_tasks(const ScoreGrid& grid);
TextTable across_tasks_table(const Value& document);
std::string across_tasks_csv(const Value& document);

}  // namespace rltrain
