#include "env/navigation/speaker/description.hpp"

#include <fmt/format.h>

#include <charconv>

#include "env/navigation/episode_state.hpp"

namespace rltrain::navigation {
namespace {

/// Calls visit(name, count) for each of the counts.
template <class Visit>
void for_each_count(BleuCounts& counts, Visit visit) {
  for (std::size_t i = 0; i < BleuCounts::orders; ++i) {
    visit(fmt::format("ngrams_{}", i + 1), counts.ngrams[i]);
    visit(fmt::format("matches_{}", i + 1), counts.matches[i]);
  }
  visit("reference_length", counts.reference_length);
}

/// Room-to-Room's ids are JSON numbers, and its tools depend on that.
Value path_id(const std::string& id) {
  std::int64_t number = 0;
  std::from_chars(id.data(), id.data() + id.size(), number);
  return std::to_string(number) == id ? Value(number) : Value(id);
}

}  // namespace

std::optional<BleuCounts> Description::bleu_counts(const SplitData& data) const {
  if (!item || data.references[*item].empty()) return std::nullopt;
  return count_bleu(said, data.references[*item]);
}

Value Description::record(const SplitData& data) const {
  const Route& route = reference.route;
  Value::Array path;
  for (const std::size_t at : route.path) path.emplace_back(route.building->viewpoints[at].id);
  return Value::table({{"distance", route.building->distance(route.path[0], route.path.back())},
                       {"scan", route.building->name},
                       {"path_id", path_id(route.id)},
                       {"path", path},
                       {"heading", route.heading},
                       {"instructions", Value::Array{data.vocabulary.decode(said)}}});
}

Value Description::drawing(const SplitData& data) const {
  const std::optional<BleuCounts> counts = bleu_counts(data);
  return draw_episode(reference.route.id, data.vocabulary.decode(said), reference.route,
                      reference.route.path,
                      Value::table({{"bleu", counts ? smoothed_bleu(*counts) : Value()}}));
}

Value to_metrics(BleuCounts counts) {
  Value metrics = Value::table();
  for_each_count(counts, [&](const std::string& name, double count) { metrics.set(name, count); });
  return metrics;
}

Value summarize_bleu(Value means) {
  if (means.find("reference_length") == nullptr) return means;
  BleuCounts counts;
  for_each_count(counts, [&](const std::string& name, double& count) {
    count = means.at(name).number();
    means.erase(name);
  });
  means.set("bleu", bleu(counts));
  return means;
}

}  // namespace rltrain::navigation
