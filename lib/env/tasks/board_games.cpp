// Two players take turns to place pieces, and the first with enough of them in a line wins. The
// names, observations, actions and rewards are those of PettingZoo's games.
#include <fmt/format.h>

#include <array>

#include "base/bytes.hpp"
#include "config/key_error.hpp"
#include "env/native.hpp"

namespace rltrain {
namespace {

struct Rules {
  std::size_t rows, columns;
  std::size_t line;
  /// An action is a column, in which the piece falls to the bottom. Otherwise it is a cell.
  bool has_gravity;
  std::array<const char*, 2> players;

  std::size_t cells() const { return rows * columns; }
  std::size_t actions() const { return has_gravity ? columns : cells(); }
};

class Board {
 public:
  explicit Board(const Rules& rules) : rules_(rules), cells_(rules.cells()) {}

  std::size_t moves() const { return moves_; }
  std::size_t mover() const { return moves_ % 2; }
  bool is_full() const { return moves_ == cells_.size(); }

  void clear() {
    std::ranges::fill(cells_, empty);
    moves_ = 0;
  }

  /// Returns whether the move completes a line.
  bool play(std::size_t action) {
    if (action >= rules_.actions() || cells_[action] != empty)
      throw Failure(fmt::format("the move {} is not legal", action));
    std::size_t cell = action;
    while (rules_.has_gravity && cell + rules_.columns < cells_.size() &&
           cells_[cell + rules_.columns] == empty)
      cell += rules_.columns;
    cells_[cell] = piece_of(mover());
    ++moves_;
    constexpr std::array<std::array<int, 2>, 4> directions{{{0, 1}, {1, 0}, {1, 1}, {1, -1}}};
    return std::ranges::any_of(directions, [&](const auto& direction) {
      const auto [down, right] = direction;
      return run_from(cell, down, right) + 1 + run_from(cell, -down, -right) >= rules_.line;
    });
  }

  /// Each cell as two numbers, for this player's piece and the other's; then the action mask.
  void observe(std::size_t player, std::span<float> row) const {
    for (std::size_t cell = 0; cell < cells_.size(); ++cell) {
      row[2 * cell] = cells_[cell] == piece_of(player) ? 1 : 0;
      row[2 * cell + 1] = cells_[cell] == piece_of(1 - player) ? 1 : 0;
    }
    for (std::size_t action = 0; action < rules_.actions(); ++action)
      row[2 * cells_.size() + action] = cells_[action] == empty ? 1 : 0;
  }

  std::string save() const { return {cells_.begin(), cells_.end()}; }

  void load(std::string_view state) {
    if (state.size() != cells_.size())
      throw Failure("the saved state is that of another environment");
    unpack_all(state, std::span(cells_));
    moves_ = cells_.size() - static_cast<std::size_t>(std::ranges::count(cells_, empty));
  }

 private:
  static constexpr char empty = 0;

  static char piece_of(std::size_t player) { return static_cast<char>(player + 1); }

  /// The number of consecutive pieces beyond `cell`, in one direction, that match its piece.
  std::size_t run_from(std::size_t cell, int down, int right) const {
    std::size_t row = cell / rules_.columns, column = cell % rules_.columns;
    for (std::size_t length = 0;; ++length) {
      // A step off the top or the left wraps round to a huge number.
      row += static_cast<std::size_t>(down);
      column += static_cast<std::size_t>(right);
      if (row >= rules_.rows || column >= rules_.columns ||
          cells_[row * rules_.columns + column] != cells_[cell])
        return length;
    }
  }

  Rules rules_;
  std::vector<char> cells_;  // Row by row, from the top.
  std::size_t moves_ = 0;
};

class BoardGame final : public NativeEnvironment {
 public:
  BoardGame(const Rules& rules, std::size_t num_envs) : boards_(num_envs, Board(rules)) {
    const ObservationPart board{
        .name = "observation", .shape = {rules.rows, rules.columns, 2}, .low = {0}, .high = {1}};
    const auto spaces =
        std::make_shared<const Spaces>(Spaces{{board}, {{.choices = rules.actions()}}, true});
    for (const char* name : rules.players) agents_.push_back({name, spaces});
  }

  void reset(std::size_t env_index, Seed, const BatchStep& turn) override {
    boards_[env_index].clear();
    offer_move(env_index, turn);
  }

  void step(const BatchStep& turn) override {
    for (std::size_t env_index = 0; env_index < boards_.size(); ++env_index) {
      if (turn.active[env_index] == 0) continue;
      take_move(env_index, turn);
      if (turn.is_over(env_index)) boards_[env_index].clear();
      offer_move(env_index, turn);
    }
  }

  std::string save(std::size_t env_index) const override { return boards_[env_index].save(); }
  void load(std::size_t env_index, std::string_view state) override {
    boards_[env_index].load(state);
  }

 private:
  void take_move(std::size_t env_index, const BatchStep& turn) {
    Board& board = boards_[env_index];
    const std::size_t first = turn.seats(env_index).offset, mover = board.mover();
    const bool wins = board.play(static_cast<std::size_t>(turn.actions.row(first + mover)[0]));
    const bool ends = wins || board.is_full();
    turn.endings[env_index] = ends ? 1 : 0;
    for (const std::size_t player : {0, 1}) {
      turn.rewards[first + player] = !wins ? 0 : player == mover ? 1 : -1;
      turn.dones[first + player] = ends ? DoneType::terminated : DoneType::none;
      if (ends) board.observe(player, turn.final_observations.row(first + player));
    }
  }

  void offer_move(std::size_t env_index, const BatchStep& turn) const {
    const Board& board = boards_[env_index];
    const std::size_t first = turn.seats(env_index).offset, mover = board.mover();
    turn.has_turn[first + mover] = 1;
    turn.has_turn[first + 1 - mover] = 0;
    board.observe(mover, turn.observations.row(first + mover));
  }

  std::vector<Board> boards_;
};

class BoardGameOptions final : public TaskOptions {
 public:
  explicit BoardGameOptions(const Rules& rules) : rules_(rules) {}

  void declare(Fields& fields) override {
    fields.add("rows", rules_.rows, "The board's height").at_least(1).at_most(100);
    fields.add("columns", rules_.columns, "The board's width").at_least(1).at_most(100);
    fields.add("line", rules_.line, "The number of pieces in a line that wins").at_least(2);
  }

  void validate(const std::string& path) const override {
    if (rules_.line <= std::max(rules_.rows, rules_.columns)) return;
    throw KeyError(join_key(path, "line"),
                   fmt::format("a line of {} does not fit a board of {} by {}", rules_.line,
                               rules_.rows, rules_.columns));
  }

  EnvMetadata metadata() const override {
    return {.can_repeat_actions = false, .longest_episode = rules_.cells()};
  }

  std::unique_ptr<NativeEnvironment> create(std::size_t num_envs) const override {
    return std::make_unique<BoardGame>(rules_, num_envs);
  }

 private:
  Rules rules_;
};

}  // namespace

std::unique_ptr<TaskOptions> tic_tac_toe() {
  return std::make_unique<BoardGameOptions>(Rules{.rows = 3,
                                                  .columns = 3,
                                                  .line = 3,
                                                  .has_gravity = false,
                                                  .players = {"player_1", "player_2"}});
}

std::unique_ptr<TaskOptions> connect_four() {
  return std::make_unique<BoardGameOptions>(Rules{.rows = 6,
                                                  .columns = 7,
                                                  .line = 4,
                                                  .has_gravity = true,
                                                  .players = {"player_0", "player_1"}});
}

}  // namespace rltrain
