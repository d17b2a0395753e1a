#include <algorithm>
#include <numbers>
#include <set>

#include "env/navigation/route_sampler.hpp"
#include "env/navigation/speaker/path_features.hpp"
#include "env/navigation/transcript.hpp"
#include "env/step_buffers.hpp"
#include "support/training.hpp"

namespace rltrain::testing {
namespace {

using namespace navigation;

/// One environment of a task on the generated buildings, in which the teacher acts.
struct TeacherPlayer {
  explicit TeacherPlayer(const std::string& id)
      : env(config_with({"env.id=" + id}).env->create({})) {}

  /// Plays the next episode, and returns the observation before each action.
  std::vector<Floats> play() {
    const std::span<float> row = step.observations.view().row(0);
    env->reset(0, Seed(0), step.view());
    std::vector<Floats> observations;
    do {
      observations.emplace_back(row.begin(), row.end());
      step.actions.view().data[0] = row[layout[Role::teacher].offset];
      env->step(step.view());
    } while (step.dones[0] == DoneType::none);
    return observations;
  }

  std::unique_ptr<Environment> env;
  RowLayout layout = env->spaces().row_layout();
  StepBuffers step{env->agents(), 1};
};

const SplitData& split_named(const char* split, double fraction = 1) {
  DataOptions options;
  options.split = split;
  options.train_fraction = fraction;
  return load_split(options);
}

TEST_CASE("speaker: it sees the candidates that the follower chose, and says its instruction") {
  TeacherPlayer follower("Navigation-v0"), speaker("Speaker-v0");
  const std::size_t width = follower.env->spaces().observation[2].shape.back();
  for (const std::size_t item : {0, 1000, 9999}) {
    follower.env->select(0, item);
    const std::vector<Floats> walk = follower.play();
    const std::string transcript = follower.env->artifact(0, EpisodeArtifact::encoding).string();
    speaker.env->select(0, transcript);
    const Floats seen = speaker.play().front();
    CHECK(speaker.env->artifact(0, EpisodeArtifact::encoding).string() == transcript);

    CHECK(std::ranges::count(speaker.layout.parts[1].of(seen), 1.0F) == std::ssize(walk));
    for (std::size_t t = 0; t < walk.size(); ++t) {
      const auto choice = static_cast<std::size_t>(walk[t][follower.layout[Role::teacher].offset]);
      check_close(speaker.layout.parts[0].of(seen).subspan(2 * t * width, width),
                  follower.layout.parts[2].of(walk[t]).subspan(choice * width, width), 0);
    }

    follower.env->select(0, transcript);
    CHECK(follower.play() == walk);
  }
}

TEST_CASE("speaker: the teacher's BLEU is 1") {
  TeacherPlayer speaker("Speaker-v0");
  speaker.play();
  CHECK(speaker.step.rewards[0] == 1);
  CHECK(speaker.env->dataset()->summarize(speaker.env->metrics(0)) ==
        Value::table({{"bleu", 1.0}}));
}

TEST_CASE("write_path_features: sectors go clockwise from the heading, and hold mean views") {
  const auto building = std::make_shared<Building>(
      "hall", std::vector<Viewpoint>{{"a", 0, 0}, {"b", 0, 2}}, std::vector<Edge>{{0, 1}});
  for (Floats& views : building->features) {
    for (int view = 0; view < 12; ++view) views.push_back(static_cast<float>(view));
  }
  // Facing east, which is view 3. The move goes north, which is a left turn.
  const Route route{.building = building, .path = {0, 1}, .heading = std::numbers::pi / 2};
  Floats features(std::size_t{3} * 5 * 5, 7);
  write_path_features(route, {.rows = 1, .channels = 1}, 4, features);
  const ConstMatrix vectors{features.data(), 15, 5};
  check_close(vectors.slice(0, 6).flat(), Floats{0, -1, 0,  0, 1,    // The move.
                                                 3, 0,  1,  0, 1,    // Ahead: views 2 to 4.
                                                 6, 1,  0,  0, 1,    // To the right.
                                                 9, 0,  -1, 0, 1,    // Behind.
                                                 4, -1, 0,  0, 1,    // To the left: 11, 0 and 1.
                                                 0, 0,  0,  0, 0});  // STOP.
  CHECK(vectors.row(6)[0] == doctest::Approx(4));                    // The agent now faces north.
  check_close(vectors.slice(10, 5).flat(), Floats(25));
}

TEST_CASE("navigation: new paths are shortest ones in the training buildings, and no split's own") {
  using Ends = std::tuple<std::string, std::size_t, std::size_t>;
  const auto ends_of = [](const Route& route) {
    return Ends(route.building->name, route.path.front(), route.path.back());
  };
  const SplitData& train = split_named("train");
  std::set<Ends> taken, drawn;
  for (const char* split : {"train", "val_seen"}) {
    for (const Route& route : split_named(split).routes) taken.insert(ends_of(route));
  }
  std::set<std::string> buildings;
  for (std::uint64_t seed = 0; seed < 5000; ++seed) {
    const std::string bytes = train.dataset.draw_episode(Seed(seed), {});
    std::string_view rest = bytes;
    const Route route = decode_transcript(rest, train).route;
    REQUIRE(!taken.contains(ends_of(route)));
    REQUIRE(route.path == route.building->shortest_path(route.path.front(), route.path.back()));
    REQUIRE((route.path.size() >= 5 && route.path.size() <= 7));
    drawn.insert(ends_of(route));
    buildings.insert(route.building->name);
  }
  CHECK(drawn.size() > 4500);
  CHECK(buildings.size() == train.buildings.size());
  for (const auto& [name, building] : split_named("val_unseen").buildings)
    CHECK(!buildings.contains(name));
}

TEST_CASE("RouteSampler: it is empty once the examples and the reserved routes leave no path") {
  const auto building = std::make_shared<const Building>(
      "hall", std::vector<Viewpoint>{{"a", 0, 0}, {"b", 0, 2}}, std::vector<Edge>{{0, 1}});
  const std::vector<Route> there{{.building = building, .path = {0, 1}}};
  const std::vector<Route> back{{.building = building, .path = {1, 0}}};
  CHECK(RouteSampler(there, {}).draw(Seed(0)).path == back[0].path);
  CHECK(RouteSampler(there, back).is_empty());
}

TEST_CASE("navigation: train_fraction thins train in every building, and leaves other splits") {
  const SplitData& tenth = split_named("train", 0.1);
  CHECK(tenth.routes.size() == (split_named("train").routes.size() + 9) / 10);
  CHECK(tenth.buildings.size() == 61);
  CHECK(split_named("val_seen", 0.1).routes.size() == split_named("val_seen").routes.size());
  CHECK(split_named("val_seen", 0.001).dataset.held_out.sets.empty());
}

TEST_CASE("decode_transcript: one that is cut short, or from other data, is refused") {
  const SplitData& data = split_named("val_seen");
  const auto refusal = [&](const std::string& bytes) {
    std::string_view rest = bytes;
    return error_of([&] { decode_transcript(rest, data); });
  };
  const Transcript sound{data.routes[0], {2, 3}};
  const std::string bytes = encode_transcript(sound);
  CHECK(refusal(bytes).empty());
  for (std::size_t size = 0; size < bytes.size(); ++size)
    REQUIRE(!refusal(bytes.substr(0, size)).empty());
  CHECK(!refusal(encode_transcript({split_named("val_unseen").routes[0]})).empty());
  CHECK(!refusal(encode_transcript({sound.route, {data.vocabulary.words().size()}})).empty());
  CHECK(!refusal(encode_transcript({{.building = sound.route.building, .path = {9999}}})).empty());
}

}  // namespace
}  // namespace rltrain::testing
