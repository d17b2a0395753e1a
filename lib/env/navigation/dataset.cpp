#include "env/navigation/dataset.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>
#include <numeric>
#include <set>

#include "config/key_error.hpp"
#include "config/toml_writer.hpp"
#include "env/navigation/vocabulary.hpp"

namespace rltrain::navigation {
namespace {

std::set<const Building*> buildings_of(const std::vector<Route>& routes) {
  std::set<const Building*> buildings;
  for (const Route& route : routes) buildings.insert(route.building.get());
  return buildings;
}

void require_room(const Building& building, std::size_t max_neighbors) {
  for (std::size_t at = 0; at < building.viewpoints.size(); ++at) {
    if (building.passages(at).size() <= max_neighbors) continue;
    throw KeyError("env.options.max_neighbors",
                   fmt::format("viewpoint '{}' of {} has {} neighbours, but max_neighbors is {}",
                               building.viewpoints[at].id, building.name,
                               building.passages(at).size(), max_neighbors));
  }
}

/// Along one random cycle, so that none keeps its own.
void shuffle_instructions(std::vector<EpisodeSpec>& episodes) {
  std::vector<std::size_t> order(episodes.size());
  std::iota(order.begin(), order.end(), 0);
  Random(Seed(0) / "shuffled instructions").shuffle(order);
  for (std::size_t i = 1; i < order.size(); ++i) {
    std::swap(episodes[order[i - 1]].instruction, episodes[order[i]].instruction);
    std::swap(episodes[order[i - 1]].tokens, episodes[order[i]].tokens);
  }
}

std::unique_ptr<Dataset> assemble(Corpus& corpus, const NavigationOptions& options) {
  const std::vector<Route> training = corpus.routes("train");
  const Vocabulary vocabulary(training, options.min_word_count);
  auto dataset = std::make_unique<Dataset>();
  dataset->panorama = corpus.panorama;
  dataset->words = vocabulary.words();
  for (const std::string& part : split(options.split, '+')) {
    dataset->items.parts.insert(part);
    for (const Route& route : part == "train" ? training : corpus.routes(part))
      dataset->routes.push_back(route);
  }
  for (const Route& route : dataset->routes) {
    for (std::size_t i = 0; i < route.instructions.size(); ++i) {
      const std::string& text = route.instructions[i];
      dataset->episodes.push_back({&route, fmt::format("{}_{}", route.id, i), text,
                                   vocabulary.encode(text, options.instruction_length)});
    }
  }
  if (dataset->episodes.empty()) {
    throw KeyError("env.options.paths",
                   fmt::format("the buildings have no paths left for split '{}'", options.split),
                   "ask for fewer paths, or more buildings");
  }
  if (options.shuffle_instructions) shuffle_instructions(dataset->episodes);

  EpisodeDataset& items = dataset->items;
  items.count = dataset->episodes.size();
  items.is_labelled = std::ranges::all_of(dataset->routes, &Route::has_goal);
  const std::set<const Building*> seen = buildings_of(training);
  for (const Building* building : buildings_of(dataset->routes)) {
    require_room(*building, options.max_neighbors);
    if (!seen.contains(building)) items.held_out.sets[explored_key].insert(building->name);
  }
  return dataset;
}

std::string spell(Options& options) { return to_inline_toml(drop_unset(write_options(options))); }

}  // namespace

const Dataset& dataset_for(NavigationOptions options) {
  struct Cache {
    std::mutex mutex;
    std::map<std::string, std::unique_ptr<Corpus>> corpora;
    std::map<std::string, std::unique_ptr<Dataset>> datasets;
  };
  // Never destroyed, since a stalled worker may outlive `main`.
  static Cache& cache = *new Cache;
  const std::scoped_lock lock(cache.mutex);
  std::unique_ptr<Dataset>& dataset = cache.datasets[spell(options)];
  if (dataset) return *dataset;
  std::unique_ptr<Corpus>& corpus = cache.corpora[spell(options.files) + spell(options.world)];
  if (!corpus)
    corpus = options.files.data ? open_corpus(options.files) : generate_corpus(options.world);
  dataset = assemble(*corpus, options);
  return *dataset;
}

}  // namespace rltrain::navigation
