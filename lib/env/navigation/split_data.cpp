#include "env/navigation/split_data.hpp"

#include <fmt/format.h>

#include <cmath>
#include <mutex>
#include <numeric>
#include <set>

#include "config/key_error.hpp"
#include "config/toml_writer.hpp"
#include "env/navigation/route_sampler.hpp"
#include "env/navigation/transcript.hpp"

namespace rltrain::navigation {
namespace {

/// What the process has loaded. A corpus is used only under the mutex.
struct Cache {
  std::mutex mutex;
  std::map<std::string, std::unique_ptr<Corpus>> corpora;
  std::map<std::pair<std::string, bool>, std::unique_ptr<SplitData>> splits;
  std::map<std::pair<const SplitData*, Names>, RouteSampler> samplers;
};

Cache& cache() {
  // Never destroyed, since a stalled worker may outlive `main`.
  static Cache& cache = *new Cache;
  return cache;
}

template <class T>
std::string cache_key(T options) {
  return to_inline_toml(drop_unset(write_options(options)));
}

/// Evenly spaced routes, starting with the first.
std::vector<Route> thin_out(const std::vector<Route>& routes, double fraction) {
  std::vector<Route> kept;
  for (std::size_t i = 0; i < routes.size(); ++i) {
    if (static_cast<double>(kept.size()) <= static_cast<double>(i) * fraction)
      kept.push_back(routes[i]);
  }
  return kept;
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
/// routes with one id are a defect.
void join_routes(Corpus& corpus, const std::vector<Route>& training, const std::string& joined,
                 SplitData& data) {
  std::map<std::string, std::string> places;
  for (const std::string& part : split(joined, '+')) {
    data.dataset.parts.insert(part);
    std::size_t record = 0;
    for (const Route& route : part == "train" ? training : corpus.routes(part)) {
      data.routes.push_back(route);
      const std::string place = fmt::format("record {} of R2R_{}.json", ++record, part);
      if (route.instructions.empty() && data.without_instructions.empty())
        data.without_instructions = fmt::format("{} (path_id {})", place, route.id);
      const auto [first, is_new] = places.try_emplace(route.id, place);
      if (is_new || !data.dataset.defect.empty()) continue;
      data.dataset.defect = fmt::format(
          "split '{}' has the path_id {} twice: in {}, and in {}; give each path its own", joined,
          route.id, first->second, place);
    }
  }
}

void add_episodes(SplitData& data) {
  data.references.resize(data.routes.size());
  for (std::size_t item = 0; item < data.routes.size(); ++item) {
    const Route& route = data.routes[item];
    std::vector<Sentence>& references = data.references[item];
    for (const std::string& text : route.instructions)
      references.push_back(data.vocabulary.encode(text));
    for (std::size_t i = 0; i < references.size(); ++i) {
      data.episodes.push_back(
          {&route, fmt::format("{}_{}", route.id, i), route.instructions[i], references[i]});
    }
  }
}

/// Makes the split's sampler on first use. It excludes the routes of the reserved splits, and of
/// the usual validation splits, whether or not this run scores them.
const RouteSampler& sampler_for(const SplitData& data, Corpus& corpus, const Names& reserved) {
  const std::scoped_lock lock(cache().mutex);
  const auto key = std::pair(&data, reserved);
  if (const auto made = cache().samplers.find(key); made != cache().samplers.end())
    return made->second;
  const Names usual = DataOptions::metadata().default_splits;
  std::set<std::string> splits(reserved.begin(), reserved.end());
  splits.insert(usual.begin(), usual.end());
  std::vector<Route> routes;
  for (const std::string& split : splits) {
    if (corpus.has_split(split))
      std::ranges::move(corpus.routes(split), std::back_inserter(routes));
  }
  return cache().samplers.try_emplace(key, data.routes, routes).first->second;
}

void describe_dataset(SplitData& data, const std::vector<Route>& training, Corpus& corpus) {
  EpisodeDataset& dataset = data.dataset;
  dataset.count = data.episodes.size();
  dataset.is_labelled = std::ranges::all_of(data.routes, &Route::has_goal);
  dataset.labels = "goals";
  dataset.submission = "trajectories";
  dataset.draw_episode = [&data, &corpus](Seed seed, const Names& reserved) {
    const RouteSampler& sampler = sampler_for(data, corpus, reserved);
    if (sampler.is_empty())
      throw Failure("the training buildings have no other paths like those of the data");
    return encode_transcript({sampler.draw(seed)});
  };
  std::set<std::shared_ptr<const Building>> seen;
  for (const Route& route : training) seen.insert(route.building);
  for (const auto& [name, building] : data.buildings) {
    if (!seen.contains(building)) dataset.held_out.sets[explored_key].insert(name);
    for (const Floats& views : building->features)
      dataset.bytes += static_cast<double>(views.size() * sizeof(float));
  }
}

std::unique_ptr<SplitData> assemble(Corpus& corpus, const DataOptions& options) {
  const std::vector<Route> training = corpus.routes("train");
  const std::vector<Route> kept = thin_out(training, options.train_fraction.value_or(1));
  auto data = std::make_unique<SplitData>(
      SplitData{corpus.panorama, Vocabulary(kept, options.min_word_count)});
  join_routes(corpus, kept, options.split, *data);
  if (data->routes.empty()) {
    throw KeyError("env.options.paths",
                   fmt::format("the buildings have no paths left for split '{}'", options.split),
                   "ask for fewer paths, or more buildings");
  }
  for (const Route& route : data->routes) data->buildings[route.building->name] = route.building;
  add_episodes(*data);
  describe_dataset(*data, training, corpus);
  return data;
}

}  // namespace

const SplitData& load_split(const DataOptions& options, bool shuffles_instructions) {
  const std::scoped_lock lock(cache().mutex);
  std::unique_ptr<SplitData>& data = cache().splits[{cache_key(options), shuffles_instructions}];
  if (data) return *data;
  std::unique_ptr<Corpus>& corpus =
      cache().corpora[cache_key(options.files) + cache_key(options.generator)];
  if (!corpus)
    corpus = options.files.data ? open_corpus(options.files) : generate_corpus(options.generator);
  data = assemble(*corpus, options);
  if (!shuffles_instructions) return *data;
  shuffle_instructions(data->episodes);
  data->dataset.draw_episode = [](Seed, const Names&) -> std::string {
    throw Failure("its instructions would fit their paths, in spite of shuffle_instructions");
  };
  return *data;
}

void require_saved_episode(bool holds) {
  if (!holds) throw Failure("the saved episode is not in this navigation data");
}

}  // namespace rltrain::navigation
