#include "sweep/design.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/os/machine.hpp"
#include "base/text/quantities.hpp"
#include "base/text/suggestion.hpp"
#include "config/key_error.hpp"
#include "config/toml_writer.hpp"
#include "store/run_directory.hpp"
#include "sweep/parameter.hpp"
#include "train/run/start_settings.hpp"
#include "train/setup/memory_estimate.hpp"
#include "train/setup/training_checks.hpp"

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

Value as_layer(const Value& settings) { return nest_keys(settings, false); }

/// None if the file is absent, damaged, or cut short of [log], the last table that is written.
std::optional<Config> read_whole_config(const Path& path) try {
  const Value saved = saved_layer(read_file(path), path);
  if (saved.find("log") == nullptr) return std::nullopt;
  return resolve_config({saved});
} catch (const std::runtime_error&) {
  return std::nullopt;
}

/// The config that `directory` holds for a trial, or failing that for one of the trial's runs.
std::optional<Config> saved_trial(const SweepDirectory& directory, const std::string& name) {
  if (auto config = read_whole_config(directory.trial_config(name))) return config;
  std::error_code absent;
  for (const Path& run : std::filesystem::directory_iterator(directory.trial(name), absent)) {
    if (auto config = read_whole_config(RunDirectory(run).config())) return config;
  }
  return std::nullopt;
}

/// A variant, and a value for each parameter that is enumerated rather than drawn.
struct GridPoint {
  Value variant;
  Value parameters = Value::table();
  std::set<std::string> drawn{};
  std::size_t attempts = 0;
};

class Designer {
 public:
  Designer(Layers layers, Value overrides, const Value& sweep, const SweepDirectory& directory)
      : layers_(std::move(layers)), overrides_(std::move(overrides)), directory_(directory) {
    read_options(design_.options, sweep, "sweep");
    design_.definition = drop_unset(write_options(design_.options));
    parameters_ = read_parameters(options().parameters);
    check_parameters();
    check_groups();
  }

  SweepDesign design() {
    std::vector<GridPoint> points = enumerate_grid();
    const std::size_t draws = options().method == Method::grid ? 1 : options().trials;
    require_size(static_cast<double>(points.size()) * static_cast<double>(draws));
    for (std::size_t draw = 0; draw < draws; ++draw) {
      for (std::size_t i = 0; i < points.size(); ++i) {
        if (const auto parameters = draw_new(points[i]))
          add_trial(draw * points.size() + i, points[i].variant, *parameters);
      }
    }
    return std::move(design_);
  }

 private:
  const SweepOptions& options() const { return design_.options; }

  bool is_enumerated(const SweepParameter& parameter) const {
    return options().method == Method::grid || std::ranges::count(options().by, parameter.key) > 0;
  }

  void check_parameters() const {
    for (const SweepParameter& parameter : parameters_) {
      const std::string key = "sweep.parameters." + parameter.key;
      if (is_enumerated(parameter) && parameter.domain != SweepParameter::Domain::list) {
        throw KeyError(
            key, fmt::format("'{}' is a range, but a grid or `by` needs a list", parameter.key),
            "list the values, or set sweep.method = \"random\"");
      }
      if (overrides_.find_path(parameter.key) != nullptr) {
        throw KeyError(key, fmt::format("'{}' is swept, so --set cannot fix it", parameter.key));
      }
    }
  }

  void check_groups() const {
    Names allowed;
    if (!options().variants.members().empty()) allowed.emplace_back("variant");
    for (const SweepParameter& parameter : parameters_) allowed.push_back(parameter.key);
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
    for (const SweepParameter& parameter : parameters_) {
      if (!is_enumerated(parameter)) continue;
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

  /// The next parameter values that `point` has not had yet; none once its combinations are used
  /// up. Every point sees the same random sequence, so that groups are compared on equal terms.
  std::optional<Value> draw_new(GridPoint& point) const {
    constexpr std::size_t attempts_for_each = 50;
    while (point.attempts < attempts_for_each * (point.drawn.size() + 1)) {
      const Seed seed = draw_seed() / point.attempts++;
      Value values = Value::table();
      for (const SweepParameter& parameter : parameters_) {
        values.set(parameter.key, is_enumerated(parameter) ? point.parameters.at(parameter.key)
                                                           : parameter.draw(seed));
      }
      if (point.drawn.insert(to_inline_toml(values)).second) return values;
    }
    return std::nullopt;
  }

  Seed draw_seed() const {
    std::int64_t seed = RunOptions().seed;
    const auto read_from = [&](const Value& layer) {
      if (const Value* set = layer.find_path("run.seed"); set != nullptr && set->is_integer())
        seed = set->integer();
    };
    std::ranges::for_each(layers_, read_from);
    read_from(overrides_);
    return Seed(static_cast<std::uint64_t>(seed)) / "sweep";
  }

  void add_trial(std::size_t number, const Value& variant, const Value& parameters) {
    SweepTrial trial{.name = fmt::format("{:04}", number),
                     .variant = variant,
                     .parameters = parameters,
                     .config = ""};
    Layers layers = layers_;
    if (!variant.is_null()) layers.push_back(as_layer(options().variants.at(variant.string())));
    layers.push_back(as_layer(parameters));
    layers.push_back(overrides_);
    try {
      if (std::any_of(layers.begin() + std::ssize(layers_), layers.end() - 1,
                      [](const Value& layer) { return layer.find_path("run.seed") != nullptr; })) {
        throw UsageError("a trial cannot set 'run.seed': the luckiest would win; use sweep.seeds");
      }
      fill_in(trial, plan_for(trial.name, resolve_config(layers)));
      if (const auto [duplicate, is_new] = names_by_config_.try_emplace(trial.config, trial.name);
          !is_new) {
        throw UsageError(fmt::format(
            "this is the same config as trial {}; does a parameter or --set override a variant?",
            duplicate->second));
      }
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}\n  in trial {}: {}{}", error.what(), trial.name,
                                   variant.is_null() ? "" : to_label(variant) + " ",
                                   to_inline_toml(parameters)));
    }
    Value group = Value::table();
    for (const std::string& key : options().by)
      group.set(key, key == "variant" ? variant : parameters.at(key));
    trial.group =
        static_cast<std::size_t>(std::ranges::find(design_.groups, group) - design_.groups.begin());
    if (trial.group == design_.groups.size()) design_.groups.push_back(group);
    design_.trials.push_back(std::move(trial));
  }

  /// Caches the probed spaces: an environment may take a second to start, and most trials share
  /// one.
  Plan plan_for(const std::string& name, Config config) {
    const std::optional<Config> saved = saved_trial(directory_, name);
    std::optional<Config>& sibling = siblings_[to_inline_toml(fresh_start_settings(config))];
    if (!sibling) sibling = saved;
    if (saved) config = keep_start_settings(std::move(config), *saved);
    std::string probed = config.algorithm->kind + (config.self_play ? " in self-play" : "");
    for (const char* key : {"env", "agents", "eval"}) {
      if (const Value* table = config.resolved.find(key)) probed += to_toml(*table);
    }
    std::optional<RunSpaces>& spaces = probed_spaces_[probed];
    Plan plan = saved     ? make_plan(std::move(config), spaces)
                : sibling ? plan_run_like(std::move(config), *sibling, spaces)
                          : plan_new_run(std::move(config), spaces);
    if (spaces) check_training(plan);  // A plan with known spaces is not checked for training.
    spaces = plan.spaces();
    for (const std::string& notice : plan.config.warnings(1)) {
      if (std::ranges::count(design_.notices, notice) == 0) design_.notices.push_back(notice);
    }
    return plan;
  }

  void fill_in(SweepTrial& trial, const Plan& plan) {
    const Config& config = plan.config;
    const auto refuse = [&](const char* key, const std::string& message) {
      throw locate(KeyError(key, message), config.resolved);
    };
    require_backend(plan);
    require_memory(plan, memory_);
    if (config.eval.episodes == 0)
      refuse("eval.episodes", "a sweep ranks by evaluations, so 'eval.episodes' cannot be 0");
    if (options().method == Method::halving && config.run.stop_at)
      refuse("run.stop_at", "halving sets 'run.stop_at' itself");
    if (options().method == Method::halving && config.run.seconds)
      refuse("run.seconds", "halving counts steps, so 'run.seconds' cannot be set");
    if (config.run.init_from && !std::filesystem::exists(*config.run.init_from))
      refuse("run.init_from", "'run.init_from' does not exist");
    const Criterion criterion = criterion_of(config.eval);
    if (design_.trials.empty()) design_.criterion = criterion;
    if (criterion != design_.criterion) {
      refuse("eval", fmt::format("trials must be scored alike, not by {} and by {}",
                                 design_.criterion.describe(), criterion.describe()));
    }
    trial.config = to_toml(config.resolved);
    trial.steps = config.run.steps;
    trial.threads = config.sync->thread_count(config.run.thread_count());
    trial.time_budget = config.run.seconds;
  }

  Layers layers_;
  Value overrides_;
  SweepDirectory directory_;
  /// For each way to start, a trial that the directory holds already.
  std::map<std::string, std::optional<Config>> siblings_;
  std::map<std::string, std::optional<RunSpaces>> probed_spaces_;
  std::vector<SweepParameter> parameters_;
  double memory_ = usable_memory_bytes();
  SweepDesign design_;
  std::map<std::string, std::string> names_by_config_;
};

}  // namespace

std::int64_t SweepDesign::budget(const SweepTrial& trial, std::size_t rung) const {
  const double share = std::pow(
      options.reduction, static_cast<double>(rung + 1) - static_cast<double>(options.rung_count()));
  return std::max<std::int64_t>(std::llround(share * static_cast<double>(trial.steps)), 1);
}

SweepDesign design_sweep(Layers layers, Value overrides, const SweepDirectory& directory) {
  Value sweep = Value::table();
  for (Value& layer : layers) take_sweep_table(layer, sweep);
  take_sweep_table(overrides, sweep);
  if (!sweep.origin.source)
    throw UsageError("there is no [sweep] table; `rltrain list general` shows its keys");
  try {
    return Designer(std::move(layers), std::move(overrides), sweep, directory).design();
  } catch (const KeyError& error) {
    throw locate(error, Value::table({{"sweep", sweep}}));
  }
}

}  // namespace rltrain
