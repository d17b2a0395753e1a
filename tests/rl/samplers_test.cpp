#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "config/toml_reader.hpp"
#include "rl/replay/replay.hpp"
#include "rl/replay/sum_tree.hpp"
#include "support/support.hpp"

namespace rltrain::testing {
namespace {

/// A step earns 10 × what it achieved + the goal. If `can_tell`, reaching the goal terminates.
struct LineGoals final : Goals {
  void compute_rewards(const GoalQuery& query) override {
    for (std::size_t row = 0; row < query.rewards.size(); ++row) {
      query.rewards[row] = 10 * query.achieved.data[row] + query.desired.data[row];
      if (can_tell) query.terminated[row] = query.achieved.data[row] == query.desired.data[row];
    }
  }
  bool can_tell = true;
};

/// A replay of walks along a line, one unit a step. An observation is the place, and then the goal.
struct Walks {
  Walks(const std::string& keys, std::size_t capacity, std::size_t num_envs = 1,
        bool is_recurrent = false)
      : replay{{spaces, num_envs, capacity}, nullptr} {
    const Value table = parse_toml({.name = "test", .text = keys, .directory = {}});
    for (const auto& kind : sampler_kinds()) {
      for (const Field& field : Fields(*kind)) {
        if (const Value* value = table.find(field.key)) field.read({*value, field.key});
      }
      kind->install(replay, {spaces, num_envs, is_recurrent, &goals});
    }
  }

  void walk(int from, int to, float goal, DoneType done, std::size_t env_index = 0) {
    for (int place = from; place < to; ++place) {
      const Floats now{static_cast<float>(place), goal}, next{now[0] + 1, goal};
      replay.add(env_index, {now, place == from, Floats{0}, 10 * next[0] + goal,
                             place + 1 == to ? done : DoneType::none, next});
    }
  }

  const ReplayBatch& sample(std::size_t count, std::size_t n_step = 1, Progress progress = {}) {
    replay.sample({count, n_step, 0.5, Preprocessor({}), progress}, random, batch);
    return batch;
  }
  int place_in(std::size_t row) const {
    return static_cast<int>(batch.observations.view().row(row)[0]);
  }

  Spaces spaces{{{"observation.achieved_goal", {1}}, {"observation.desired_goal", {1}}},
                {{.choices = 2}}};
  LineGoals goals;
  Replay replay;
  Random random;
  ReplayBatch batch;
};

/// Checks that just the keys of `weights` were drawn, each within 4.5 standard errors of its share.
template <class Key>
void check_frequencies(const std::map<Key, double>& counts, const std::map<Key, double>& weights) {
  double draws = 0, total = 0;
  for (const auto& [key, count] : counts) draws += count;
  for (const auto& [key, weight] : weights) total += weight;
  REQUIRE(counts.size() == weights.size());
  for (const auto& [key, weight] : weights) {
    const double p = weight / total;
    REQUIRE(counts.contains(key));
    CHECK(std::abs(counts.at(key) - draws * p) < 4.5 * std::sqrt(draws * p * (1 - p)));
  }
}

std::map<int, double> count_places(Walks& walks, std::size_t draws) {
  std::map<int, double> counts;
  for (std::size_t row = 0, rows = walks.sample(draws).size(); row < rows; ++row)
    ++counts[walks.place_in(row)];
  return counts;
}

/// Gives every step in the replay the TD error `error_at`(its place).
void report_errors(Walks& walks, const std::function<float(int)>& error_at) {
  std::vector<float> errors(walks.sample(2000).size());
  for (std::size_t row = 0; row < errors.size(); ++row) errors[row] = error_at(walks.place_in(row));
  walks.replay.sampler->on_td_errors(walks.batch, errors);
}

TEST_CASE("sum tree: each index covers exactly its own stretch of the total, as weights change") {
  Random random;
  SumTree tree(999);
  std::vector<float> weights;
  for (int change = 0; change < 300; ++change) {
    const std::size_t index = random.below(weights.size() + 3);
    weights.resize(std::max(weights.size(), index + 1));
    tree.set(index, weights[index] = static_cast<float>(random.below(4)));
    double mass = 0;
    for (std::size_t i = 0; i < weights.size(); mass += weights[i++]) {
      if (weights[i] == 0) continue;
      REQUIRE(tree.find(mass) == i);
      REQUIRE(tree.find(mass + weights[i] - 1e-9) == i);
    }
    REQUIRE(tree.sum() == mass);
    REQUIRE(tree.max() == std::ranges::max(weights));
    if (mass > 0) REQUIRE(weights.at(tree.find(mass + 1)) > 0);
  }
}

TEST_CASE("priority: steps are drawn in proportion to max(|error|, floor)^exponent") {
  Walks walks("priority = 0.6\npriority_floor = 2", 16, 2);
  walks.walk(0, 9, 0, DoneType::truncated);  // Its first two steps are overwritten.
  walks.walk(20, 23, 0, DoneType::terminated, 1);
  std::map<int, double> expected;
  for (const int place : {2, 3, 4, 5, 6, 7, 8, 20, 21, 22}) expected[place] = 1;
  check_frequencies(count_places(walks, 100'000), expected);

  const auto error_at = [](int place) { return static_cast<float>(place % 20 * 1.5); };
  report_errors(walks, error_at);
  for (auto& [place, weight] : expected) weight = std::pow(std::max(error_at(place), 2.0F), 0.6);
  check_frequencies(count_places(walks, 100'000), expected);

  // A new step is as likely as the likeliest, and one that it overwrites is gone.
  walks.walk(40, 41, 0, DoneType::truncated);
  expected[40] = expected[8];
  expected.erase(2);
  expected.erase(3);
  check_frequencies(count_places(walks, 100'000), expected);
}

TEST_CASE("priority: importance weights follow their schedule, and at 1 undo the bias") {
  Walks walks("priority = 0.5", 99);
  walks.walk(1, 5, 0, DoneType::truncated);
  report_errors(walks, [](int place) { return static_cast<float>(place * place); });
  for (const auto& [step, beta] : {std::pair(0, 0.4), {50, 0.7}, {100, 1.0}}) {
    const ReplayBatch& batch = walks.sample(200, 1, {step, 100});
    for (std::size_t row = 0; row < batch.size(); ++row)
      CHECK(batch.weights[row] == doctest::Approx(std::pow(walks.place_in(row), -beta)));
  }
}

TEST_CASE("hindsight: a share of the goals become one of the episode's later places, evenly") {
  Walks walks("hindsight = 3", 9);
  walks.walk(90, 95, -1, DoneType::truncated);
  walks.sample(100);  // What it has learned of these entries must not outlive them.
  walks.walk(0, 3, -1, DoneType::truncated);
  walks.walk(10, 12, 12, DoneType::terminated);
  walks.walk(20, 21, -1, DoneType::none);

  std::map<std::pair<int, int>, double> counts, expected;
  for (std::size_t row = 0, rows = walks.sample(100'000).size(); row < rows; ++row)
    ++counts[{walks.place_in(row), static_cast<int>(walks.batch.observations.view().row(row)[1])}];
  for (const auto& [from, to, goal] : {std::tuple(0, 3, -1), {10, 12, 12}, {20, 21, -1}}) {
    for (int place = from; place < to; ++place) {
      expected[{place, goal}] += 0.25;
      for (int later = place + 1; later <= to; ++later)
        expected[{place, later}] += 0.75 / (to - place);
    }
  }
  check_frequencies(counts, expected);
}

TEST_CASE("hindsight: rewards, terminations and next observations are those of the new goal") {
  for (const bool can_tell : {true, false}) {
    for (const std::size_t n_step : {1, 3}) {
      Walks walks("hindsight = 4", 99);
      walks.goals.can_tell = can_tell;
      walks.walk(0, 5, -1, DoneType::truncated);
      walks.walk(10, 15, 15, DoneType::terminated);
      walks.walk(20, 25, -1, DoneType::terminated);  // A crash.
      const ReplayBatch& batch = walks.sample(1000, n_step);
      for (std::size_t row = 0; row < batch.size(); ++row) {
        const float goal = batch.observations.view().row(row)[1];
        int place = walks.place_in(row);
        double reward = 0, discount = 1;
        for (std::size_t step = 0; step < n_step && discount > 0 && place % 10 < 5; ++step) {
          reward += discount * (10.0 * ++place + goal);
          const bool ends = (can_tell && static_cast<float>(place) == goal) || place == 25 ||
                            (place == 15 && !can_tell);
          discount *= ends ? 0 : 0.5;
        }
        REQUIRE(batch.rewards[row] == reward);
        REQUIRE((batch.terminated[row] != 0 ? 0 : batch.discounts[row]) == discount);
        check_close(batch.next_observations.view().row(row),
                    Floats{static_cast<float>(place), goal}, 0);
      }
    }
  }
}

TEST_CASE("sequences: windows and burn-ins stay within an episode, and reach its first steps") {
  Walks walks("sequence = 4\nburn_in = 2", 22, 1, true);
  walks.walk(100, 106, 0, DoneType::truncated);  // Its first three steps are overwritten.
  walks.walk(0, 12, 0, DoneType::terminated);
  walks.walk(50, 55, 0, DoneType::none);
  const ReplayBatch& batch = walks.sample(200'000);
  const SequenceChunk& chunk = batch.chunks.at(0);
  CHECK(chunk.steps.size() == 4);
  const auto first_of = [](int place) { return place >= 100 ? 103 : place / 50 * 50; };
  for (std::size_t i = 0; i < batch.sequences; ++i) {
    const int first = walks.place_in(i);
    for (std::size_t t = 0; t < 4 && i < chunk.steps[t].size; ++t)
      REQUIRE(walks.place_in(chunk.steps[t].offset + i) == first + static_cast<int>(t));
    const std::optional<std::size_t> before = chunk.burn_in.last_rows[i];
    REQUIRE(before.has_value() == (first > first_of(first)));
    if (!before) continue;
    REQUIRE(chunk.burn_in.observations.view().row(*before)[0] == static_cast<float>(first - 1));
    REQUIRE(chunk.burn_in.steps[first - first_of(first) > 1 ? 1 : 0].contains(*before));
  }

  // A drawn step brings along one at distance d with the chance 1 - d / 4.
  std::map<int, double> counts, expected;
  for (std::size_t row = 0; row < batch.size(); ++row) ++counts[walks.place_in(row)];
  for (const auto& [from, to] : {std::pair(103, 106), {0, 12}, {50, 55}}) {
    for (int place = from; place < to; ++place) {
      for (int drawn = from; drawn < to; ++drawn)
        expected[place] += std::max(1 - std::abs(drawn - place) / 4.0, 0.0);
    }
  }
  check_frequencies(counts, expected);
}

}  // namespace
}  // namespace rltrain::testing
