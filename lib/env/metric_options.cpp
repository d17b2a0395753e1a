#include "env/metric_options.hpp"

#include "config/layers.hpp"

namespace rltrain {
namespace {

void spell_reductions(Value& table, const std::string& path) {
  static const Names reductions{"sum", "mean", "max", "last"};
  for (auto& [name, value] : table.members()) {
    const std::string key = join_key(path, name);
    if (value.is_table()) {
      spell_reductions(value, key);
    } else {
      value = reductions[decode_choice({value, key}, reductions)];
    }
  }
}

}  // namespace

void MetricOptions::declare(Fields& fields) {
  fields.add({.key = "metrics",
              .type = "table",
              .help = "Numbers in `info` to log and score, each as sum, mean, max or last of an "
                      "episode's",
              .read =
                  [this](const Setting& setting) {
                    decode(setting, table_);
                    table_ = nest_keys(table_);
                    spell_reductions(table_, setting.key);
                  },
              .write = [this] { return table_; }});
}

std::vector<EpisodeMetric> MetricOptions::list() const {
  std::vector<EpisodeMetric> metrics;
  if (table_.is_null()) return metrics;
  for (const auto& [name, reduction] : flatten(table_))
    metrics.push_back({name, reduction.string()});
  return metrics;
}

Names MetricOptions::sums() const {
  Names names;
  for (const auto& [name, reduction] : list()) {
    if (reduction == "sum") names.push_back(name);
  }
  return names;
}

}  // namespace rltrain
