#include "sweep/designer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text/quantities.hpp"
#include "base/text/suggestion.hpp"
#include "config/key_error.hpp"
#include "config/toml_writer.hpp"
#include "sweep/trial_maker.hpp"
#include "train/run/resume.hpp"

namespace rltrain {
namespace {

using Method = SweepOptions::Method;

/// Moves a layer's [sweep] into `sweep`. A parameter or a variant is replaced whole, not merged.
void take_sweep_table(Value& layer, Value& sweep) {
  const Value* table = layer.find("sweep");
  if (table == nullptr) return;
  if (!table->is_table()) throw locate(KeyError("sweep", "'sweep' must be a table"), layer);
  sweep.origin = table->origin;
  for (const auto& [key, value] : table->members()) {
    Value* held = sweep.find(key);
    if (held == nullptr || !held->is_table() || !value.is_table()) {
      sweep.set(key, value);
      continue;
    }
    for (const auto& [name, entry] : value.members()) held->set(name, entry);
  }
  layer.erase("sweep");
}

/// The combinations that one grid point has been given.
struct Draws {
  std::set<std::string> drawn{};
  std::size_t attempts = 0;
};

class Designer {
 public:
  Designer(const Layers& layers, const Value& overrides, const Value& sweep,
           const SweepDirectory& directory) {
    read_options(design_.options, sweep, "sweep");
    options().require_keys_of_method(sweep);
    // A fork's best evaluation may be an ancestor's, which says nothing about the fork's values.
    if (options().method == Method::pbt && sweep.find("score") == nullptr)
      design_.options.score = SweepOptions::Score::final;
    if (options().method == Method::pbt && sweep.find("trials") != nullptr)
      design_.notices.emplace_back("pbt ignores 'sweep.trials': 'sweep.population' sets its size");
    design_.definition = drop_unset(write_options(design_.options));
    design_.parameters = read_parameters(options().parameters);
    design_.seed = draw_seed(layers, overrides);
    design_.maker = std::make_shared<TrialMaker>(layers, overrides, directory);
    check_parameters(overrides);
    check_groups();
  }

  SweepDesign design() {
    design_.points = enumerate_grid();
    const std::size_t points = design_.points.size();
    require_size(static_cast<double>(points) * static_cast<double>(options().draws()));
    assign_groups();
    std::vector<Draws> draws(points);
    for (std::size_t index = 0; index < options().draws(); ++index) {
      for (std::size_t position = 0; position < points; ++position) {
        if (const auto parameters = draw_new(design_.points[position], draws[position]))
          add_trial({design_.number_at(position, index), *parameters});
      }
      // The first trials determine the number of generations, and so the number of future forks.
      if (index == 0 || index + 1 == options().draws()) check_final_size();
    }
    if (options().method == Method::pbt) check_population();
    split_groups_by_task();
    return std::move(design_);
  }

 private:
  const SweepOptions& options() const { return design_.options; }
  bool is_adaptive() const {
    return options().method == Method::tpe || options().method == Method::pbt;
  }

  void check_parameters(const Value& overrides) const {
    for (const SweepParameter& parameter : design_.parameters) {
      const std::string key = "sweep.parameters." + parameter.key;
      if (design_.is_enumerated(parameter) && parameter.domain != SweepParameter::Domain::list) {
        throw KeyError(
            key, fmt::format("'{}' is a range, but a grid or `by` needs a list", parameter.key),
            "list the values, or set sweep.method = \"random\"");
      }
      if (overrides.find_path(parameter.key) != nullptr) {
        throw KeyError(key, fmt::format("'{}' is swept, so --set cannot fix it", parameter.key));
      }
    }
    if (is_adaptive() && design_.searched_parameters().empty())
      throw KeyError("sweep.method", "this method needs a parameter that is not in 'sweep.by'");
  }

  void check_population() {
    if (design_.trials.size() < options().draws() * design_.points.size()) {
      design_.notices.push_back(fmt::format(
          "the population has only {} members, since the lists allow no more combinations",
          design_.trials.size() / design_.points.size()));
    }
  }

  void check_final_size() const {
    if (options().method == Method::pbt) check_generations();
    require_size(static_cast<double>(design_.points.size()) *
                 static_cast<double>(design_.most_trials()));
  }

  void check_generations() const {
    if (design_.generation_steps() < design_.round_steps) {
      throw KeyError("sweep.every",
                     fmt::format("'sweep.every' must be at least one round, which is {} steps",
                                 format_count(design_.round_steps)));
    }
    if (design_.rung_count() < 2 || design_.rung_count() > max_generations) {
      throw KeyError("sweep.every",
                     fmt::format("'sweep.every' must divide the {} steps into 2 to {} generations",
                                 format_count(design_.trials.front().steps), max_generations));
    }
  }

  void require_schedules(const SweepTrial& trial) const {
    for (const SweepParameter& parameter : design_.searched_parameters()) {
      const auto is_zero = [](const Value& value) {
        return value.is_number() && value.number() == 0;
      };
      if (is_off_at_zero(parameter.key) && std::ranges::any_of(parameter.values, is_zero)) {
        throw KeyError("sweep.parameters." + parameter.key,
                       fmt::format("pbt cannot change '{}' to or from 0, which turns its loss off",
                                   parameter.key));
      }
      if (std::ranges::all_of(parameter.values, &Value::is_number) &&
          design_.maker->takes_schedule(design_, trial, parameter.key))
        continue;
      throw KeyError("sweep.parameters." + parameter.key,
                     fmt::format("pbt cannot change '{}' in mid-run", parameter.key),
                     "it changes numbers of keys that take a schedule, such as optimizer.lr, "
                     "algorithm.entropy and algorithm.clip; list any other in sweep.by");
    }
  }

  void check_groups() const {
    Names allowed;
    if (!options().variants.members().empty()) allowed.emplace_back("variant");
    for (const SweepParameter& parameter : design_.parameters) allowed.push_back(parameter.key);
    for (const std::string& key : options().by) {
      if (std::ranges::count(allowed, key) > 0) continue;
      throw KeyError("sweep.by",
                     fmt::format("'sweep.by' names '{}', which this sweep does not vary", key),
                     offer_names(allowed, key));
    }
  }

  void require_size(double trials) const {
    if (trials * static_cast<double>(options().seeds.size()) <= max_sweep_runs) return;
    throw KeyError("sweep", fmt::format("the sweep has more than the limit of {} runs",
                                        format_count(max_sweep_runs)));
  }

  std::vector<GridPoint> enumerate_grid() const {
    std::vector<GridPoint> points;
    for (const auto& [name, variant] : options().variants.members()) {
      if (!variant.is_table())
        Setting{variant, "sweep.variants." + name}.refuse("a table of settings");
      points.push_back({name});
    }
    if (points.empty()) points.emplace_back();
    for (const SweepParameter& parameter : design_.parameters) {
      if (!design_.is_enumerated(parameter)) continue;
      require_size(static_cast<double>(points.size() * parameter.values.size()));
      std::vector<GridPoint> finer;
      for (const GridPoint& point : points) {
        for (const Value& value : parameter.values)
          finer.emplace_back(point).parameters.set(parameter.key, value);
      }
      points = std::move(finer);
    }
    return points;
  }

  void assign_groups() {
    std::map<std::string, std::size_t> positions;
    for (GridPoint& point : design_.points) {
      Value group = Value::table();
      for (const std::string& key : options().by)
        group.set(key, key == "variant" ? point.variant : point.parameters.at(key));
      const auto [entry, is_new] = positions.try_emplace(to_inline_toml(group), positions.size());
      if (is_new) design_.groups.push_back(group);
      point.group = entry->second;
    }
  }

  /// Gives each task its own winners, whatever `sweep.by` says.
  void split_groups_by_task() {
    design_.has_several_tasks = std::ranges::any_of(design_.trials, [&](const SweepTrial& trial) {
      return trial.task != design_.trials.front().task;
    });
    if (!design_.has_several_tasks) return;
    if (std::ranges::any_of(design_.parameters, [](const SweepParameter& parameter) {
          return parameter.key.starts_with("env.options.rewards.");
        })) {
      design_.notices.emplace_back(
          "returns under different rewards cannot be ranked, so each has its own winner; to pick "
          "one, set eval.metric to a term that is not swept");
    }
    const Value::Array whole = std::exchange(design_.groups, {});
    std::map<std::pair<std::size_t, std::string>, std::size_t> positions;
    for (SweepTrial& trial : design_.trials) {
      const auto [entry, is_new] =
          positions.try_emplace({trial.group, trial.task}, positions.size());
      if (is_new) {
        Value& group = design_.groups.emplace_back(whole[trial.group]);
        if (group.find("env.id") == nullptr || group.at("env.id") != trial.task)
          group.set("task", trial.task);
      }
      design_.points[design_.position_of(trial)].group = trial.group = entry->second;
    }
  }

  /// The next parameter values that `point` has not had yet; none once its combinations are used
  /// up. Every point sees the same random sequence, so that groups are compared on equal terms.
  std::optional<Value> draw_new(const GridPoint& point, Draws& draws) const {
    constexpr std::size_t attempts_for_each = 50;
    while (draws.attempts < attempts_for_each * (draws.drawn.size() + 1)) {
      const Seed seed = design_.seed / draws.attempts++;
      const Value values = design_.values_at(
          point, [&](const SweepParameter& parameter) { return parameter.draw(seed); });
      if (draws.drawn.insert(to_inline_toml(values)).second) return values;
    }
    return std::nullopt;
  }

  static Seed draw_seed(const Layers& layers, const Value& overrides) {
    std::int64_t seed = RunOptions().seed;
    const auto read_from = [&](const Value& layer) {
      if (const Value* set = layer.find_path("run.seed"); set != nullptr && set->is_integer())
        seed = set->integer();
    };
    std::ranges::for_each(layers, read_from);
    read_from(overrides);
    return Seed(static_cast<std::uint64_t>(seed)) / "sweep";
  }

  void add_trial(const TrialSpec& spec) {
    SweepTrial& trial = design_.maker->add(design_, spec);
    if (const auto [duplicate, is_new] = names_by_config_.try_emplace(trial.config, trial.name());
        !is_new) {
      trial.error = fmt::format(
          "this is the same config as trial {}; does a parameter or --set override a variant?",
          duplicate->second);
    }
    if (trial.error) {
      throw UsageError(fmt::format("{}\n  in trial {}: {}{}", *trial.error, trial.name(),
                                   trial.variant.is_null() ? "" : to_label(trial.variant) + " ",
                                   to_inline_toml(trial.parameters)));
    }
    if (options().method == Method::pbt) require_schedules(trial);
    if (is_adaptive()) design_.points[design_.position_of(trial)].task = trial.task;
  }

  SweepDesign design_;
  std::map<std::string, std::string> names_by_config_;
};

}  // namespace

SweepDesign design_sweep(Layers layers, Value overrides, const SweepDirectory& directory) {
  Value sweep = Value::table();
  for (Value& layer : layers) take_sweep_table(layer, sweep);
  take_sweep_table(overrides, sweep);
  if (!sweep.origin.source)
    throw UsageError("there is no [sweep] table; `rltrain list general` shows its keys");
  try {
    return Designer(layers, overrides, sweep, directory).design();
  } catch (const KeyError& error) {
    throw locate(error, Value::table({{"sweep", sweep}}));
  }
}

}  // namespace rltrain
