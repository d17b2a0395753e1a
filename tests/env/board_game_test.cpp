#include <doctest/doctest.h>

#include <map>
#include <set>

#include "support/support.hpp"
#include "support/training.hpp"
#include "train/eval/minimax.hpp"

namespace rltrain::testing {
namespace {

/// One copy of a native game, after the moves that a string of digits gives.
class Game {
 public:
  explicit Game(const std::string& id, std::string_view moves = "")
      : config_(config_with({"env.id=" + id})), runner(create(), id, 1, heartbeat_) {
    runner.reset(0, Seed(0));
    for (const char move : moves) {
      REQUIRE(runner.ended_episodes().empty());
      const auto action = static_cast<float>(move - '0');
      runner.choose(mover(), {&action, 1});
      runner.step();
    }
  }

  std::unique_ptr<Environment> create() const { return config_.env->create({}); }
  std::size_t mover() const { return runner.must_act(0) ? 0 : 1; }
  /// Empty unless the game is over.
  std::vector<double> returns() const {
    if (runner.ended_episodes().empty()) return {};
    const std::span<const double> returns = runner.ended_episodes()[0].returns;
    return {returns.begin(), returns.end()};
  }

 private:
  Config config_;
  Heartbeat heartbeat_;

 public:
  Runner runner;
};

/// Counts all games from `state` by the first player's reward.
void count_games(Environment& game, StepBuffers& turn, const std::string& state, std::size_t mover,
                 std::array<float, 9> allowed, std::map<double, int>& counts) {
  for (std::size_t move = 0; move < allowed.size(); ++move) {
    if (allowed[move] == 0) continue;
    game.load(0, state);
    turn.actions.view().row(mover)[0] = static_cast<float>(move);
    game.step(turn.view());
    if (turn.endings[0] != 0) {
      ++counts[turn.rewards[0]];
      continue;
    }
    std::array<float, 9> next{};
    std::ranges::copy(turn.observations.view().row(1 - mover).last(9), next.begin());
    count_games(game, turn, game.save(0), 1 - mover, next, counts);
  }
}

TEST_CASE("TicTacToe: it has the known 255,168 games, with their known results") {
  const auto game = Game("TicTacToe-v0").create();
  StepBuffers turn(game->agents(), 1);
  game->reset(0, Seed(0), turn.view());
  std::map<double, int> counts;
  count_games(*game, turn, game->save(0), 0, {1, 1, 1, 1, 1, 1, 1, 1, 1}, counts);
  CHECK(counts == std::map<double, int>{{1, 131'184}, {0, 46'080}, {-1, 77'904}});
}

TEST_CASE("TicTacToe: a player sees its own marks first, and then the free cells") {
  const Game game("TicTacToe-v0", "150");
  REQUIRE(game.mover() == 1);
  check_close(
      game.runner.observation(1),
      Floats{0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 0, 1, 1, 1}, 0);
}

TEST_CASE("ConnectFour: pieces fall, four in any direction win, and a full column is masked") {
  using Returns = std::vector<double>;
  const auto result = [](const char* moves) { return Game("ConnectFour-v0", moves).returns(); };
  CHECK(result("0101010") == Returns{1, -1});
  CHECK(result("60616352") == Returns{-1, 1});
  CHECK(result("01122323353") == Returns{1, -1});
  CHECK(result("65544343313") == Returns{1, -1});
  // The bottom row's first two and the last two of the row above are no line.
  CHECK(result("0556631").empty());

  const Game game("ConnectFour-v0", "333333");
  check_close(game.runner.annotation(0, Role::action_mask), Floats{1, 1, 1, 0, 1, 1, 1}, 0);
  CHECK(game.runner.observation(0)[2 * (5 * 7 + 3)] == 1);
  CHECK(game.runner.observation(0)[2 * 3 + 1] == 1);
}

TEST_CASE("minimax: it sees as far as its depth, and draws among equal moves") {
  using Moves = std::set<int>;
  const auto choices = [](const char* moves, std::size_t depth) {
    Game game("ConnectFour-v0", moves);
    MinimaxPlayer player(game.create(), depth);
    Tensors position;
    game.runner.persist(Archive::saving_to(position));
    Moves chosen;
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
      game.runner.persist(Archive::loading_from(position));
      const std::size_t mover = game.mover();
      game.runner.randoms()[mover] = Random(Seed(seed) / "draw");
      player.choose(game.runner, mover, [] {});
      game.runner.step();
      if (game.runner.ended_episodes().empty()) game.runner.step_at_random();
      std::optional<float> move;
      game.runner.drain([&](std::size_t seat, const Transition& step) {
        if (seat == mover) move = step.action[0];
      });
      chosen.insert(static_cast<int>(move.value()));
    }
    return chosen;
  };
  const Moves any{0, 1, 2, 3, 4, 5, 6};
  CHECK(choices("010101", 1) == Moves{0});  // It wins at once.
  CHECK(choices("010101", 2) == Moves{0});
  CHECK(choices("01010", 1) == any);
  CHECK(choices("01010", 2) == Moves{0});  // It blocks.
  CHECK(choices("2233", 2) == any);
  CHECK(choices("2233", 3) == Moves{1, 4});  // Three with both ends open.
}

}  // namespace
}  // namespace rltrain::testing
