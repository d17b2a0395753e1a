#include "env/navigation/generated.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <numbers>
#include <numeric>
#include <utility>

#include "env/navigation/floor_plan.hpp"
#include "env/navigation/instruction_templates.hpp"

namespace rltrain::navigation {
namespace {

constexpr std::size_t min_edges = 4, max_edges = 6;
constexpr double shortest_route = 5;
constexpr std::size_t instructions_each = 3;

// A view along an edge shows the landmark at its far end. These are standard deviations.
constexpr double landmark_base = 0.4;    // The same in every building of every world.
constexpr double landmark_theme = 0.4;   // Added to each landmark by the building's theme.
constexpr double landmark_style = 0.25;  // Added to each landmark in one building.
constexpr double building_style = 0.25;  // Added to every view in one building.
constexpr double view_noise = 0.15;
/// The number of themes in each district. An agent can learn the training district's themes, but
/// they do not transfer.
constexpr std::size_t themes = 3;

struct SplitSpec {
  std::string_view name;
  std::string_view district;
  std::size_t GeneratorOptions::* buildings;
  /// If not 0, the split has ceil(paths / `thinning`) paths in each building, which follow the
  /// paths of the district's first split.
  std::size_t thinning = 0;
};

constexpr std::array<SplitSpec, 5> split_specs{
    {{"train", "seen", &GeneratorOptions::buildings},
     {"val_seen", "seen", &GeneratorOptions::buildings, 13},
     {"val_unseen", "unseen", &GeneratorOptions::unseen_buildings},
     {"explore", "unseen", &GeneratorOptions::unseen_buildings, 1},
     {"test", "test", &GeneratorOptions::test_buildings}}};

void add_normal(std::span<float> values, double deviation, Random& random) {
  for (float& value : values) value += static_cast<float>(deviation * random.normal());
}

/// A building, and the landmarks that its instructions mention.
struct Site {
  std::shared_ptr<Building> building;
  std::vector<std::size_t> landmarks;  // At each viewpoint.
};

class GeneratedCorpus final : public Corpus {
 public:
  explicit GeneratedCorpus(const GeneratorOptions& options) : options_(options) {
    panorama.channels = options.channels;
  }

  bool has_split(const std::string& split) const override {
    return std::ranges::count(split_specs, split, &SplitSpec::name) > 0;
  }

  std::vector<Route> routes(const std::string& split) override {
    const SplitSpec& spec = *std::ranges::find(split_specs, split, &SplitSpec::name);
    const Range wanted = spec.thinning == 0
                             ? Range{0, options_.paths}
                             : Range{options_.paths, (options_.paths - 1) / spec.thinning + 1};
    std::vector<Route> routes;
    const std::string district = fmt::format("world{}-{}", options_.seed, spec.district);
    for (std::size_t i = 0; i < options_.*spec.buildings; ++i)
      add_routes(site(district, i), wanted, routes);
    if (split == "test" && !options_.test_goals) {
      for (Route& route : routes) route.path.resize(1);
    }
    return routes;
  }

 private:
  const Site& site(const std::string& district, std::size_t number) {
    const std::string name = district + std::to_string(number);
    Site& site = sites_[name];
    if (site.building) return site;
    Random random(Seed(0) / name);
    site.building = std::make_shared<Building>(draw_floor_plan(name, random));
    while (site.landmarks.size() < site.building->viewpoints.size())
      site.landmarks.push_back(random.below(landmark_count));
    add_features(site, Random(Seed(0) / district / (number % themes)), random);
    return site;
  }

  void add_features(const Site& site, Random theme, Random& random) const {
    const std::size_t channels = panorama.channels;
    Floats looks(landmark_count * channels), style(channels);
    Random universal(Seed(0) / "landmarks");
    add_normal(looks, landmark_base, universal);
    add_normal(looks, landmark_theme, theme);
    add_normal(looks, landmark_style, random);
    add_normal(style, building_style, random);
    for (std::size_t at = 0; at < site.landmarks.size(); ++at) {
      Floats& views = site.building->features[at];
      for (std::size_t view = 0; view < panorama.views(); ++view)
        views.insert(views.end(), style.begin(), style.end());
      add_normal(views, view_noise, random);
      for (const DirectedEdge& edge : site.building->out_edges(at)) {
        for (std::size_t i = 0; i < channels; ++i) {
          views[panorama.view_along(edge) * channels + i] +=
              looks[site.landmarks[edge.to] * channels + i];
        }
      }
    }
  }

  /// Eligible (start, goal) pairs have one fixed random order. Each split takes a separate range of
  /// it, so no two splits share a path.
  static void add_routes(const Site& site, Range wanted, std::vector<Route>& routes) {
    const Building& building = *site.building;
    const std::size_t count = building.viewpoints.size();
    std::vector<std::size_t> pairs(count * count);
    std::iota(pairs.begin(), pairs.end(), 0);
    Random(Seed(0) / building.name / "paths").shuffle(pairs);
    std::size_t number = 0;
    for (const std::size_t pair : pairs) {
      if (number == wanted.end()) return;
      if (building.distance(pair / count, pair % count) < shortest_route) continue;
      std::vector<std::size_t> path = building.shortest_path(pair / count, pair % count);
      if (path.size() - 1 < min_edges || path.size() - 1 > max_edges) continue;
      if (wanted.contains(number)) routes.push_back(make_route(site, number, std::move(path)));
      ++number;
    }
  }

  static Route make_route(const Site& site, std::size_t number, std::vector<std::size_t> path) {
    const std::string id = fmt::format("{}-{}", site.building->name, number);
    Random random(Seed(0) / id);
    Route route{id, site.building, std::move(path), random.uniform(0, 2 * std::numbers::pi), {}};
    std::vector<PathSegment> segments;
    double heading = route.heading;
    const std::vector<Viewpoint>& viewpoints = site.building->viewpoints;
    for (std::size_t i = 1; i < route.path.size(); ++i) {
      const double next = heading_between(viewpoints[route.path[i - 1]], viewpoints[route.path[i]]);
      segments.push_back(
          {turn_between(std::exchange(heading, next), next), site.landmarks[route.path[i]]});
    }
    while (route.instructions.size() < instructions_each)
      route.instructions.push_back(instruction_from_templates(segments, random));
    return route;
  }

  GeneratorOptions options_;
  std::map<std::string, Site> sites_;
};

}  // namespace

void GeneratorOptions::declare(Fields& fields) {
  const auto count = [&](const char* key, std::size_t& field, const char* help) {
    fields.add(key, field, std::string("Generated: ") + help).at_least(1).at_most(1000);
  };
  fields.add("world", seed, "Generated: the seed of the buildings and instructions").at_least(0);
  count("buildings", buildings, "the number of buildings in train and val_seen");
  count("unseen_buildings", unseen_buildings, "the number of buildings in val_unseen and explore");
  count("test_buildings", test_buildings, "the number of buildings in test");
  count("paths", paths,
        "paths in each building, with three instructions each; val_seen has 1/13 as many");
  count("channels", channels, "visual features in each view");
  fields.add("test_goals", test_goals,
             "Generated: keep the test split's goals, so that it can be scored");
}

Names generated_splits() {
  Names names;
  for (const SplitSpec& spec : split_specs) names.emplace_back(spec.name);
  return names;
}

std::unique_ptr<Corpus> generate_corpus(const GeneratorOptions& options) {
  return std::make_unique<GeneratedCorpus>(options);
}

}  // namespace rltrain::navigation
