#include "sweep/design.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace rltrain {

using Method = SweepOptions::Method;

std::string TrialSpec::name() const { return fmt::format("{:04}", number); }

bool SweepDesign::is_enumerated(const SweepParameter& parameter) const {
  return options.method == Method::grid || options.method == Method::race ||
         std::ranges::count(options.by, parameter.key) > 0;
}

std::vector<SweepParameter> SweepDesign::searched_parameters() const {
  std::vector<SweepParameter> searched = parameters;
  std::erase_if(searched,
                [this](const SweepParameter& parameter) { return is_enumerated(parameter); });
  return searched;
}

Value SweepDesign::values_at(const GridPoint& point,
                             FunctionRef<Value(const SweepParameter&)> choose) const {
  Value values = Value::table();
  for (const SweepParameter& parameter : parameters) {
    values.set(parameter.key,
               is_enumerated(parameter) ? point.parameters.at(parameter.key) : choose(parameter));
  }
  return values;
}

std::int64_t SweepDesign::generation_steps() const {
  return options.every.value_or(std::max((trials.front().steps + 9) / 10, round_steps));
}

std::size_t SweepDesign::rung_count() const {
  if (options.method == Method::pbt)
    return static_cast<std::size_t>((trials.front().steps - 1) / generation_steps() + 1);
  return options.halves() ? options.rungs : 1;
}

std::int64_t SweepDesign::budget(const SweepTrial& trial, std::size_t rung) const {
  if (options.method == Method::pbt)
    return std::min(static_cast<std::int64_t>(rung + 1) * generation_steps(), trial.steps);
  const double share = std::pow(options.reduction,
                                static_cast<double>(rung + 1) - static_cast<double>(rung_count()));
  return std::max<std::int64_t>(std::llround(share * static_cast<double>(trial.steps)), 1);
}

std::size_t SweepDesign::most_trials() const {
  if (options.method == Method::pbt)
    return options.draws() + (rung_count() - 1) * replaced_of(options.draws());
  return options.method == Method::tpe ? options.trials : options.draws();
}

Value::Array SweepDesign::lineage(const TrialSpec& trial) const {
  Value::Array all = trial.fork ? trial.fork->ancestors : Value::Array();
  const std::int64_t step =
      trial.fork ? static_cast<std::int64_t>(trial.fork->rung) * generation_steps() : 0;
  all.push_back(
      Value::table({{"trial", trial.name()}, {"step", step}, {"parameters", trial.parameters}}));
  return all;
}

}  // namespace rltrain
