#include "train/collect/player.hpp"

#include "base/os/env_log.hpp"

namespace rltrain {

Player::Player(const Plan& plan, const PolicyPlan& policy, const Team& team, Runner& runner,
               const PlayOptions& options)
    : runner_(runner),
      action_scale_(policy.action_scale),
      to_policy_(*runner.agents()[team.front()].spaces, policy.spaces),
      is_in_place_(runner.is_in_place() && to_policy_.is_identity()),
      widened_(policy.spaces.observation_width()),
      batch_(step_columns(widened_.size(), policy.spaces.action_width())),
      active_(is_in_place_ ? 0 : runner.num_envs() * team.size()),
      randoms_(active_.size()) {
  for (std::size_t env_index = 0; env_index < runner.num_envs(); ++env_index) {
    for (const std::size_t agent : team) seats_.push_back(runner.seat(env_index, agent));
  }
  actor_ = plan.config.algorithm->make_actor(
      {policy.architecture, policy.spaces, options.has_teacher ? policy.roles : seats_.size(),
       options.mode, options.is_training, options.threads, action_scale_});
  if (plan.rescales_actions())
    inform_once("the policy's -1 to 1 is mapped to the action's bounds (env.rescale_actions)");

  // An actor may compute its inactive rows too, so a row that has had no turn must be valid.
  write_stand_in(policy.spaces, widened_);
  std::ranges::fill(policy.spaces.row_layout()[Role::action_mask].of(widened_), 1.0F);
  batch_.resize(active_.size());
  for (std::size_t row = 0; row < batch_.rows(); ++row)
    copy_row(widened_, batch_[column::observations].row(row).data());
}

std::span<const float> Player::observation(std::size_t seat) {
  const std::span<const float> given = runner_.observation(seat);
  if (to_policy_.is_identity()) return given;
  to_policy_.copy(given, widened_);
  return widened_;
}

void Player::act(const ParameterView& parameters, const Preprocessor& preprocessor,
                 Progress progress, FunctionRef<bool(std::size_t)> plays) {
  if (is_in_place_) {
    const Rollout::Step& rows = runner_.rows();
    actor_->act(parameters, {preprocessor.observations(rows.observations, inputs_),
                             runner_.active(), rows.starts, runner_.randoms(), rows.seeds, progress,
                             rows.actions, rows.log_probabilities});
    return runner_.choose_all(action_scale_);
  }

  const Matrix observations = batch_[column::observations], actions = batch_[column::actions];
  const std::span<std::uint8_t> starts = batch_[column::starts].flat();
  for (std::size_t row = 0; row < seats_.size(); ++row) {
    const std::size_t seat = seats_[row];
    const bool acts = runner_.must_act(seat) && plays(seat);
    active_[row] = acts ? 1 : 0;
    starts[row] = acts && runner_.is_at_start(seat) ? 1 : 0;
    if (!acts) continue;
    preprocessor.observation(observation(seat), observations.row(row));
    randoms_[row] = runner_.randoms()[seat];
  }
  if (std::ranges::none_of(active_, std::identity())) return;
  const std::span<std::uint64_t> seeds = batch_[column::seeds].flat();
  const std::span<float> log_probabilities = batch_[column::log_probabilities].flat();
  actor_->act(parameters, {observations, active_, starts, randoms_, seeds, progress, actions,
                           log_probabilities});
  for (std::size_t row = 0; row < seats_.size(); ++row) {
    if (active_[row] == 0) continue;
    const std::size_t seat = seats_[row];
    runner_.randoms()[seat] = randoms_[row];
    runner_.choose(seat, actions.row(row), action_scale_);
    runner_.cell(column::seeds, seat) = seeds[row];
    runner_.cell(column::log_probabilities, seat) = log_probabilities[row];
  }
}

}  // namespace rltrain
