// A sweep's trials, and the space that they come from.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "base/function_ref.hpp"
#include "config/layers.hpp"
#include "store/sweep_directory.hpp"
#include "sweep/options.hpp"
#include "sweep/parameter.hpp"
#include "train/eval/criterion.hpp"

namespace rltrain {

class TrialMaker;

/// A variant, and a value for each parameter that is enumerated rather than searched.
struct GridPoint {
  Value variant;  // Its name, or null.
  Value parameters = Value::table();
  std::size_t group = 0;  // Its position in `SweepDesign::groups`.
  std::string task{};     // Under TPE or PBT: the task that all trials at this point must have.
};

/// Under PBT, a member that takes a stronger member's checkpoint becomes a new trial: a fork of the
/// stronger member.
struct Fork {
  std::size_t rung;      // The first rung that the fork trains itself.
  std::string replaces;  // The trial that stops before that rung.
  /// The parent's `SweepDesign::lineage`.
  Value::Array ancestors;

  const std::string& parent() const { return ancestors.back().at("trial").string(); }
};

/// Everything that distinguishes one trial from the others.
struct TrialSpec {
  /// It stays the same when `sweep.trials` is raised: see `SweepDesign::number_at`.
  std::size_t number;
  Value parameters;
  std::optional<Fork> fork{};

  std::string name() const;
};

struct SweepTrial : TrialSpec {
  Value variant;
  std::size_t group;
  /// For a fork: the schedule of each parameter that has changed since step 0.
  Value schedules = Value::table();
  /// The resolved config, as TOML.
  std::string config{};
  std::string task{};
  std::int64_t steps = 0;
  std::size_t threads = 1;  // Over all workers.
  bool runs_alone = false;  // Its environment exists only once.
  /// `run.seconds`, which may end its runs before `steps`.
  std::optional<double> time_budget{};
  /// Why a proposed trial cannot run, in which case it has no config.
  std::optional<std::string> error{};
};

struct SweepDesign {
  SweepOptions options;
  /// The resolved [sweep] table.
  Value definition;
  std::vector<SweepParameter> parameters;
  std::vector<GridPoint> points;
  /// For each group, its values of `sweep.by`; with several tasks, its `task` too.
  Value::Array groups;
  bool has_several_tasks = false;
  Seed seed{0};
  Criterion criterion;
  /// If trials are ranked by time: the `eval.target` of each group and task.
  std::map<std::pair<std::size_t, std::string>, double> targets;
  /// The steps of the longest round of any trial, where that is known.
  std::int64_t round_steps = 1;
  /// The distinct notices from all trial configs.
  Names notices;

  /// A deque, so that adding a trial keeps references to the others valid.
  std::deque<SweepTrial> trials;
  std::set<std::size_t> numbers;  // The numbers of `trials`.
  std::shared_ptr<TrialMaker> maker;

  bool is_enumerated(const SweepParameter& parameter) const;
  std::vector<SweepParameter> searched_parameters() const;
  /// A trial's number = its index among its grid point's trials × points + that point's position.
  std::size_t position_of(const TrialSpec& trial) const { return trial.number % points.size(); }
  std::size_t index_of(const TrialSpec& trial) const { return trial.number / points.size(); }
  std::size_t number_at(std::size_t position, std::size_t index) const {
    return index * points.size() + position;
  }
  const GridPoint& point_of(const TrialSpec& trial) const { return points[position_of(trial)]; }
  /// A value for every parameter: the point's value if the parameter is enumerated, and otherwise
  /// the result of `choose`.
  Value values_at(const GridPoint& point, FunctionRef<Value(const SweepParameter&)> choose) const;

  std::int64_t generation_steps() const;
  /// Under PBT, a rung is a generation.
  std::size_t rung_count() const;
  /// The step at which a trial's runs end `rung`.
  std::int64_t budget(const SweepTrial& trial, std::size_t rung) const;
  /// Under PBT, how many members of a population each generation replaces.
  static std::size_t replaced_of(std::size_t members) {
    return std::max<std::size_t>(members / 4, 1);
  }
  /// The most trials that one grid point can have by the sweep's end.
  std::size_t most_trials() const;
  /// The trial's ancestors, and then the trial itself. Each entry is {"trial", "step",
  /// "parameters"}, where "step" is the step at which that trial took over the training.
  Value::Array lineage(const TrialSpec& trial) const;
};

}  // namespace rltrain
