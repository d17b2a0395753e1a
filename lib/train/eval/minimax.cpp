#include "train/eval/minimax.hpp"

#include <cmath>

namespace rltrain {
namespace {

std::vector<std::size_t> allowed_moves(std::span<const float> mask) {
  std::vector<std::size_t> moves;
  for (std::size_t move = 0; move < mask.size(); ++move) {
    if (mask[move] != 0) moves.push_back(move);
  }
  return moves;
}

}  // namespace

MinimaxPlayer::MinimaxPlayer(std::unique_ptr<Environment> scratch, std::size_t depth)
    : scratch_(std::move(scratch)),
      depth_(depth),
      turn_(scratch_->agents(), 1),
      mask_(scratch_->spaces().row_layout()[Role::action_mask]) {}

void MinimaxPlayer::choose(Runner& runner, std::size_t seat, FunctionRef<void()> on_progress) {
  const std::string state = runner.environment().save(runner.env_of(seat));
  std::vector<float> best_moves;
  double best = -INFINITY;
  for (const std::size_t move : allowed_moves(runner.annotation(seat, Role::action_mask))) {
    const double value = value_of(state, runner.agent_of(seat), move, depth_, on_progress);
    if (value > best) best_moves.clear();
    best = std::max(best, value);
    if (value == best) best_moves.push_back(static_cast<float>(move));
  }
  runner.choose(seat, {&best_moves[runner.randoms()[seat].below(best_moves.size())], 1});
}

double MinimaxPlayer::value_of(const std::string& state, std::size_t mover, std::size_t move,
                               std::size_t depth, FunctionRef<void()> on_progress) {
  on_progress();
  const std::size_t other = 1 - mover;
  scratch_->load(0, state);
  turn_.has_turn[mover] = 1;
  turn_.has_turn[other] = 0;
  turn_.actions.view().row(mover)[0] = static_cast<float>(move);
  scratch_->step(turn_.view());
  const double gain = turn_.rewards[mover] - turn_.rewards[other];
  if (depth == 1 || turn_.endings[0] != 0) return gain;

  const std::string next = scratch_->save(0);
  double best_reply = -INFINITY;
  for (const std::size_t reply : allowed_moves(mask_.of(turn_.observations.view().row(other))))
    best_reply = std::max(best_reply, value_of(next, other, reply, depth - 1, on_progress));
  return gain - best_reply;
}

}  // namespace rltrain
