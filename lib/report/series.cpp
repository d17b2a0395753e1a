#include "report/series.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/text/json.hpp"
#include "store/run_directory.hpp"

namespace rltrain {
namespace {

using RunSeries = std::map<std::string, Series>;

void add_point(RunSeries& all, const std::string& name, double step, double seconds,
               const Value& value) {
  if (!value.is_number() || !std::isfinite(value.number())) return;
  Series& series = all[name];
  series.steps.push_back(step);
  series.seconds.push_back(seconds);
  series.values.push_back(value.number());
}

RunSeries read_evaluations(const RunRecord& run) {
  RunSeries all;
  for (const Evaluation& evaluation : run.evaluations) {
    const auto step = static_cast<double>(evaluation.step);
    for (const auto& [name, value] : evaluation.metrics.members())
      add_point(all, evaluation.split + "/" + name, step, evaluation.seconds, value);
  }
  return all;
}

RunSeries read_log(const RunRecord& run, Log& log) {
  RunSeries all;
  const Path path = RunDirectory(run.path).metrics();
  double step = 0;
  for (const std::string& line :
       split(std::filesystem::exists(path) ? read_file(path, largest_json) : "", '\n')) {
    try {
      const Value point = parse_json(line);
      step = point.at("step").number();
      for (const auto& [name, value] : point.members()) {
        if (name != "step" && name != "seconds" && name.find('/') == std::string::npos)
          add_point(all, name, step, point.at("seconds").number(), value);
      }
    } catch (const Failure&) {
      continue;
    }
  }
  if (run.results.at("stop_reason") == "steps" && step < run.results.at("steps").number())
    log.warn(path.string() +
             " is missing or cut short, so the report lacks some of its curves; only training "
             "again restores them");
  return all;
}

template <class Read>
GroupSeries gather(const RunGroup& group, Read read) {
  GroupSeries all;
  for (const RunRecord* run : group.runs) {
    for (auto& [name, series] : read(*run))
      all[name].emplace_back(std::move(series)).has_ended = run->is_completed();
  }
  return all;
}

}  // namespace

const Names& axis_names() {
  static const Names names{"steps", "seconds"};
  return names;
}

GroupSeries evaluated_series(const RunGroup& group) { return gather(group, read_evaluations); }

GroupSeries training_series(const RunGroup& group, Log& log) {
  return gather(group, [&](const RunRecord& run) { return read_log(run, log); });
}

}  // namespace rltrain
