#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text/base64.hpp"
#include "base/text/json.hpp"
#include "env/navigation/split_data.hpp"
#include "env/navigation/vocabulary.hpp"
#include "env/probe/env_check.hpp"
#include "env/step_buffers.hpp"
#include "metrics/statistics.hpp"
#include "support/training.hpp"

namespace rltrain::testing {
namespace {

using namespace navigation;

/// Walks through tests/data/navigation, whose building `hall` is, in metres:
///     g -2- d -3- f
///           4
///           c
///           2
///           b -2- e
///           2
///           a           An excluded viewpoint would join a to d.
class HallAgent {
 public:
  explicit HallAgent(const std::string& option = "split=train")
      : env(config_with({"env.id=Navigation-v0", "env.options." + option,
                         "env.options.data=" + source_path("tests/data/navigation")})
                .env->create({})) {
    env->select(0, 0);
    env->reset(0, Seed(0), step.view());
  }

  /// Takes these turns, each left, ahead, right or back, or stops at a '.'. Returns the rewards.
  std::vector<double> take(std::string_view turns) {
    const std::map<char, Floats> angles{
        {'l', {-1, 0}}, {'a', {0, 1}}, {'r', {1, 0}}, {'b', {0, -1}}};
    std::vector<double> rewards;
    for (const char turn : turns) {
      std::size_t choice = 0;
      const auto fits = [&](std::span<const float> cells) {
        return turn != '.' && cells[0] * angles.at(turn)[0] + cells[1] * angles.at(turn)[1] > 0.99;
      };
      while (choice < 13 && !fits(part(2).subspan(4 * choice))) ++choice;
      REQUIRE((choice == 13) == (turn == '.'));
      step.actions.view().data[0] = static_cast<float>(choice);
      env->step(step.view());
      rewards.push_back(step.rewards[0]);
    }
    return rewards;
  }

  std::span<const float> part(std::size_t index) const {
    return env->spaces().row_layout().parts[index].of(next_observation(step, 0));
  }

  std::unique_ptr<Environment> env;
  StepBuffers step{env->agents(), 1};
};

TEST_CASE("navigation: rewards and metrics match hand-worked cases") {
  struct Case {
    std::string turns;
    std::vector<double> rewards;
    double sr, spl, ne, osr, length;
  };
  for (const Case& own : {Case{"aaa.", {1, 1, 1, 2}, 1, 1, 0, 1, 8},
                          Case{"arbra.", {1, -1, 1, 1, 1, 2}, 1, 8.0 / 12, 0, 1, 12},
                          Case{"aaal.", {1, 1, 1, -1, 2}, 1, 0.8, 2, 1, 10},
                          Case{"aaar.", {1, 1, 1, -1, -2}, 0, 0, 3, 1, 11},
                          Case{"aa.", {1, 1, -2}, 0, 0, 4, 0, 4}, Case{".", {-2}, 0, 0, 8, 0, 0}}) {
    INFO(own.turns);
    HallAgent agent;
    CHECK(agent.take(own.turns) == own.rewards);
    CHECK(agent.step.dones[0] == DoneType::terminated);
    CHECK(agent.env->metrics(0) == Value::table({{"sr", own.sr},
                                                 {"spl", own.spl},
                                                 {"ne", own.ne},
                                                 {"osr", own.osr},
                                                 {"path_length", own.length}}));
  }
}

TEST_CASE("navigation: a truncated episode is scored at its last viewpoint") {
  HallAgent agent("max_episode_steps=3");
  agent.take("aaa");
  CHECK(agent.step.dones[0] == DoneType::truncated);
  CHECK(agent.env->metrics(0).at("spl").number() == 1);
}

TEST_CASE("navigation: the teacher recovers from a detour, and trajectories have headings") {
  HallAgent agent;
  agent.take("ar");
  check_close(agent.part(3), Floats{1, 0, 0, 1});
  while (agent.step.dones[0] == DoneType::none) {
    agent.step.actions.view().data[0] = next_observation(agent.step, 0).back();
    agent.env->step(agent.step.view());
  }
  const Value artifact = agent.env->artifact(0, EpisodeArtifact::submission);
  CHECK(artifact.at("instr_id") == "7_0");
  std::string walked;
  for (const Value& pose : artifact.at("trajectory").items())
    walked += fmt::format("{}{:.2f} ", pose.items()[0].string(), pose.items()[1].number());
  CHECK(walked == "a0.00 b0.00 e1.57 b4.71 c0.00 d0.00 ");
}

TEST_CASE("navigation: the vocabulary comes from the training split alone") {
  CHECK(tokenize("Don't STOP,café 2nd.") == Names{"don", "t", "stop", ",", "café", "2nd", "."});
  CHECK(tokenize("don\u2019t\u00a0stop\u2014now") == tokenize("don't stop-now"));
  const std::vector<Route> routes{{.instructions = {"go left", "Go on, left"}}};
  CHECK(Vocabulary(routes, 1).encode("on right go left") == Sentence{5, 1, 3, 4});
  CHECK(Vocabulary(routes, 2).encode("on left") == Sentence{1, 3});
  const HallAgent unseen("split=val_unseen");
  CHECK(unseen.env->spaces() == HallAgent().env->spaces());
  CHECK(unseen.part(0)[0] == 1);  // "Climb"
}

TEST_CASE("decode_base64: accepts input with and without padding") {
  for (const auto& [text, bytes] : std::map<std::string, std::string>{
           {"", ""}, {"Zg==", "f"}, {"Zm8", "fo"}, {"Zm9vYmFy", "foobar"}, {"/+8=", "\xff\xef"}})
    CHECK(decode_base64(text) == bytes);
  check_error([] { decode_base64("Zm*v"); }, "character 3");
}

const SplitData& generated(const std::string& split, bool shuffled = false) {
  DataOptions options;
  options.split = split;
  return load_split(options, shuffled);
}

TEST_CASE("navigation: generated buildings have Room-to-Room's statistics") {
  std::set<const Building*> buildings;
  for (const Route& route : generated("train").routes) {
    buildings.insert(route.building.get());
    CHECK((route.path.size() >= 5 && route.path.size() <= 7));
  }
  std::vector<double> sizes, degrees, lengths;
  for (const Building* building : buildings) {
    sizes.push_back(static_cast<double>(building->viewpoints.size()));
    for (std::size_t at = 0; at < building->viewpoints.size(); ++at) {
      REQUIRE(std::isfinite(building->distance(0, at)));
      degrees.push_back(static_cast<double>(building->out_edges(at).size()));
      for (const DirectedEdge& edge : building->out_edges(at)) lengths.push_back(edge.length);
    }
  }
  CHECK(buildings.size() == 61);
  CHECK(std::abs(mean(sizes) - 115) < 12);
  CHECK(std::abs(mean(degrees) - 4.1) < 0.1);
  CHECK(std::ranges::max(degrees) <= 13);
  CHECK(std::abs(mean(lengths) - 2.3) < 0.1);
}

TEST_CASE("navigation: generated splits share no path, and unseen buildings are held out") {
  std::set<std::tuple<std::string, std::size_t, std::size_t>> paths;
  for (const char* split : {"train", "val_seen", "val_unseen", "explore"}) {
    for (const Route& route : generated(split).routes)
      REQUIRE(paths.emplace(route.building->name, route.path.front(), route.path.back()).second);
  }
  const DataProvenance& unseen = generated("val_unseen").dataset.held_out;
  CHECK(unseen.sets.at(explored_key).size() == 11);
  CHECK(generated("train+explore").dataset.held_out == unseen);
  CHECK(generated("val_seen").dataset.held_out.sets.empty());
  CHECK(!generated("test").dataset.held_out.overlaps(unseen));
  CHECK(!generated("test").dataset.is_labelled);
}

TEST_CASE("navigation: shuffle_instructions gives each episode another's instruction") {
  const std::vector<EpisodeSpec>&plain = generated("val_seen").episodes,
        &shuffled = generated("val_seen", true).episodes;
  std::multiset<Sentence> before, after;
  for (std::size_t i = 0; i < plain.size(); ++i) {
    CHECK(!std::ranges::equal(plain[i].tokens, shuffled[i].tokens));
    before.emplace(plain[i].tokens.begin(), plain[i].tokens.end());
    after.emplace(shuffled[i].tokens.begin(), shuffled[i].tokens.end());
  }
  CHECK(before == after);
}

TEST_CASE("navigation: the teacher takes shortest paths, and a random agent seldom succeeds") {
  for (const std::string split : {"val_seen", "val_unseen"}) {
    const Config config = config_with({"env.id=Navigation-v0", "env.options.split=" + split});
    const Value players = check_env(*config.env, {{"", config.env->create({})->spaces()}},
                                    {Seed(1), 60, {}, 10'000, 60})
                              .players;
    CHECK(players.at("teacher").at("sr").number() == 1);
    CHECK(players.at("teacher").at("spl").number() == 1);
    CHECK(players.at("random").at("sr").number() < 0.2);
  }
}

}  // namespace
}  // namespace rltrain::testing
