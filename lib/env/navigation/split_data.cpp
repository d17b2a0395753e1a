#include "env/navigation/split_data.hpp"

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

void check_neighbor_limit(const Building& building, std::size_t max_neighbors) {
  for (std::size_t at = 0; at < building.viewpoints.size(); ++at) {
    if (building.out_edges(at).size() <= max_neighbors) continue;
    throw KeyError("env.options.max_neighbors",
                   fmt::format("viewpoint '{}' of {} has {} neighbours, but max_neighbors is {}",
                               building.viewpoints[at].id, building.name,
                               building.out_edges(at).size(), max_neighbors));
  }
}

/// Permutes the instructions by one random cycle, so that no episode keeps its own.
void shuffle_instructions(std::vector<EpisodeSpec>& episodes) {
  std::vector<std::size_t> order(episodes.size());
  std::iota(order.begin(), order.end(), 0);
  Random(Seed(0) / "shuffled instructions").shuffle(order);
  for (std::size_t i = 1; i < order.size(); ++i) {
    std::swap(episodes[order[i - 1]].instruction, episodes[order[i]].instruction);
    std::swap(episodes[order[i - 1]].tokens, episodes[order[i]].tokens);
  }
}

/// Adds the routes of each split that `joined` names. Episodes are named for their routes, so two
/// with one id are a defect.
void join_routes(Corpus& corpus, const std::vector<Route>& training, const std::string& joined,
                 SplitData& data) {
  std::map<std::string, std::string> places;
  for (const std::string& part : split(joined, '+')) {
    data.dataset.parts.insert(part);
    std::size_t record = 0;
    for (const Route& route : part == "train" ? training : corpus.routes(part)) {
      data.routes.push_back(route);
      const std::string place = fmt::format("record {} of R2R_{}.json", ++record, part);
      const auto [first, is_new] = places.try_emplace(route.id, place);
      if (is_new || !data.dataset.defect.empty()) continue;
      data.dataset.defect = fmt::format(
          "split '{}' has the path_id {} twice: in {}, and in {}; give each path its own", joined,
          route.id, first->second, place);
    }
  }
}

std::unique_ptr<SplitData> assemble(Corpus& corpus, const NavigationOptions& options) {
  const std::vector<Route> training = corpus.routes("train");
  const Vocabulary vocabulary(training, options.min_word_count);
  auto data = std::make_unique<SplitData>();
  data->panorama = corpus.panorama;
  data->words = vocabulary.words();
  join_routes(corpus, training, options.split, *data);
  for (const Route& route : data->routes) {
    for (std::size_t i = 0; i < route.instructions.size(); ++i) {
      const std::string& text = route.instructions[i];
      data->episodes.push_back({&route, fmt::format("{}_{}", route.id, i), text,
                                vocabulary.encode(text, options.instruction_length)});
    }
  }
  if (data->episodes.empty()) {
    throw KeyError("env.options.paths",
                   fmt::format("the buildings have no paths left for split '{}'", options.split),
                   "ask for fewer paths, or more buildings");
  }
  if (options.shuffle_instructions) shuffle_instructions(data->episodes);

  EpisodeDataset& dataset = data->dataset;
  dataset.count = data->episodes.size();
  dataset.is_labelled = std::ranges::all_of(data->routes, &Route::has_goal);
  const std::set<const Building*> seen = buildings_of(training);
  for (const Building* building : buildings_of(data->routes)) {
    check_neighbor_limit(*building, options.max_neighbors);
    if (!seen.contains(building)) dataset.held_out.sets[explored_key].insert(building->name);
    for (const Floats& views : building->features)
      dataset.bytes += static_cast<double>(views.size() * sizeof(float));
  }
  return data;
}

std::string cache_key(Options& options) {
  return to_inline_toml(drop_unset(write_options(options)));
}

}  // namespace

const SplitData& load_split(NavigationOptions options) {
  struct Cache {
    std::mutex mutex;
    std::map<std::string, std::unique_ptr<Corpus>> corpora;
    std::map<std::string, std::unique_ptr<SplitData>> splits;
  };
  // Never destroyed, since a stalled worker may outlive `main`.
  static Cache& cache = *new Cache;
  const std::scoped_lock lock(cache.mutex);
  std::unique_ptr<SplitData>& data = cache.splits[cache_key(options)];
  if (data) return *data;
  std::unique_ptr<Corpus>& corpus =
      cache.corpora[cache_key(options.files) + cache_key(options.generator)];
  if (!corpus)
    corpus = options.files.data ? open_corpus(options.files) : generate_corpus(options.generator);
  data = assemble(*corpus, options);
  return *data;
}

}  // namespace rltrain::navigation
