#include "env/navigation/generated.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <numbers>
#include <numeric>
#include <utility>

#include "env/navigation/floor_plan.hpp"
#include "env/navigation/speaker.hpp"

namespace rltrain::navigation {
namespace {

constexpr std::size_t fewest_edges = 4, most_edges = 6;
constexpr double shortest_route = 5;
constexpr std::size_t instructions_each = 3;

// A view along an edge shows the landmark at its far end. These are standard deviations.
constexpr double landmark_itself = 0.4;   // The same in every building of every world.
constexpr double landmark_fashion = 0.4;  // Added to each landmark by the building's fashion.
constexpr double landmark_style = 0.25;   // Added to each landmark in one building.
constexpr double building_style = 0.25;   // Added to every view in one building.
constexpr double view_noise = 0.15;
/// In each district. Those of the training buildings can be learned, and are of no use elsewhere.
constexpr std::size_t fashions = 3;

struct SplitRecipe {
  std::string_view name;
  std::string_view district;
  std::size_t WorldOptions::* buildings;
  /// It takes the paths that come after those of the district's first split: one in so many.
  std::size_t thinning = 0;
};

constexpr std::array<SplitRecipe, 5> recipes{
    {{"train", "seen", &WorldOptions::buildings},
     {"val_seen", "seen", &WorldOptions::buildings, 13},
     {"val_unseen", "unseen", &WorldOptions::unseen_buildings},
     {"explore", "unseen", &WorldOptions::unseen_buildings, 1},
     {"test", "test", &WorldOptions::test_buildings}}};

void add_normal(std::span<float> values, double deviation, Random& random) {
  for (float& value : values) value += static_cast<float>(deviation * random.normal());
}

/// A building with all that is only needed to make its routes.
struct Site {
  std::shared_ptr<Building> building;
  std::vector<std::size_t> landmarks;  // At each viewpoint.
};

class Generated final : public Corpus {
 public:
  explicit Generated(const WorldOptions& options) : options_(options) {
    panorama.channels = options.channels;
  }

  std::vector<Route> routes(const std::string& split) override {
    const SplitRecipe& recipe = *std::ranges::find(recipes, split, &SplitRecipe::name);
    const Range wanted = recipe.thinning == 0
                             ? Range{0, options_.paths}
                             : Range{options_.paths, (options_.paths - 1) / recipe.thinning + 1};
    std::vector<Route> routes;
    const std::string district = fmt::format("world{}-{}", options_.seed, recipe.district);
    for (std::size_t i = 0; i < options_.*recipe.buildings; ++i)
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
    furnish(site, Random(Seed(0) / district / (number % fashions)), random);
    return site;
  }

  void furnish(const Site& site, Random fashion, Random& random) const {
    const std::size_t channels = panorama.channels;
    Floats looks(landmark_count * channels), style(channels);
    Random universal(Seed(0) / "landmarks");
    add_normal(looks, landmark_itself, universal);
    add_normal(looks, landmark_fashion, fashion);
    add_normal(looks, landmark_style, random);
    add_normal(style, building_style, random);
    for (std::size_t at = 0; at < site.landmarks.size(); ++at) {
      Floats& views = site.building->features[at];
      for (std::size_t view = 0; view < panorama.views(); ++view)
        views.insert(views.end(), style.begin(), style.end());
      add_normal(views, view_noise, random);
      for (const Passage& passage : site.building->passages(at)) {
        for (std::size_t i = 0; i < channels; ++i) {
          views[panorama.view_along(passage) * channels + i] +=
              looks[site.landmarks[passage.to] * channels + i];
        }
      }
    }
  }

  /// All fit pairs of viewpoints stand in one random order, so no two splits share a path.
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
      if (path.size() - 1 < fewest_edges || path.size() - 1 > most_edges) continue;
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
      route.instructions.push_back(describe_path(segments, random));
    return route;
  }

  WorldOptions options_;
  std::map<std::string, Site> sites_;
};

}  // namespace

void WorldOptions::declare(Fields& fields) {
  const auto count = [&](const char* key, std::size_t& field, const char* help) {
    fields.add(key, field, std::string("Generated: ") + help).at_least(1).at_most(1000);
  };
  fields.add("world", seed, "Generated: the seed of the buildings and instructions").at_least(0);
  count("buildings", buildings, "of train and val_seen");
  count("unseen_buildings", unseen_buildings, "of val_unseen and explore");
  count("test_buildings", test_buildings, "of test");
  count("paths", paths, "in each building, with three instructions each; val_seen has a 13th");
  count("channels", channels, "visual features in each view");
  fields.add("test_goals", test_goals, "Generated: test has its goals, and so can be scored");
}

Names generated_splits() {
  Names names;
  for (const SplitRecipe& recipe : recipes) names.emplace_back(recipe.name);
  return names;
}

std::unique_ptr<Corpus> generate_corpus(const WorldOptions& options) {
  return std::make_unique<Generated>(options);
}

}  // namespace rltrain::navigation
