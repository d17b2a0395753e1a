#include "train/collect/player.hpp"

#include <algorithm>

namespace rltrain {
namespace {

std::vector<std::size_t> seats_of(std::span<const std::size_t> agents, const AgentRunner& runner) {
  std::vector<std::size_t> seats;
  for (std::size_t env_index = 0; env_index < runner.num_envs(); ++env_index) {
    for (const std::size_t agent : agents) seats.push_back(runner.seat(env_index, agent));
  }
  return seats;
}

/// An actor may compute its inactive rows too, so those that have had no turn must be valid.
void write_valid_observation(const Spaces& spaces, const RowLayout& layout, std::span<float> row) {
  for (std::size_t i = 0; i < layout.parts.size(); ++i) {
    const ObservationPart& part = spaces.observation[i];
    if (part.type != ObservationPart::Type::choice) continue;
    for (std::size_t element = 0; element < part.size(); ++element)
      row[layout.parts[i].offset + element] = part.low_at(element);
  }
  std::ranges::fill(layout.mask.of(row), 1.0F);
}

}  // namespace

Player::Player(const Plan& plan, const PolicyPlan& policy, std::span<const std::size_t> agents,
               AgentRunner& runner, const PlayOptions& options)
    : runner_(runner),
      layout_(policy.spaces.row_layout()),
      given_layout_(runner.agents()[agents.front()].spaces->row_layout()),
      widened_(layout_.width),
      seats_(seats_of(agents, runner)),
      actor_(
          plan.config.algorithm->make_actor({policy.architecture, policy.spaces, seats_.size(),
                                             options.mode, options.is_training, options.threads})),
      rescaled_to_(plan.rescales_actions() ? &policy.spaces : nullptr),
      active_(seats_.size()),
      starts_(seats_.size()),
      randoms_(seats_.size()),
      seeds_(seats_.size()),
      log_probabilities_(seats_.size()) {
  write_valid_observation(policy.spaces, layout_, widened_);
  observations_.reshape(seats_.size(), layout_.width);
  actions_.reshape(seats_.size(), policy.spaces.action_width());
  for (std::size_t row = 0; row < seats_.size(); ++row)
    copy_row(widened_, observations_.view().row(row).data());
}

std::span<const float> Player::observation(std::size_t seat) {
  const std::span<const float> given = runner_.observation(seat);
  if (given.size() == layout_.width) return given;
  for (std::size_t part = 0; part < given_layout_.parts.size(); ++part)
    copy_row(given_layout_.parts[part].of(given), layout_.parts[part].of(widened_).data());
  copy_row(given_layout_.mask.of(given), layout_.mask.of(widened_).data());
  return widened_;
}

void Player::act(const ParameterView& parameters, const Preprocessor& preprocessor,
                 Progress progress, FunctionRef<bool(std::size_t)> plays) {
  for (std::size_t row = 0; row < seats_.size(); ++row) {
    const std::size_t seat = seats_[row];
    const bool acts = runner_.must_act(seat) && plays(seat);
    active_[row] = acts ? 1 : 0;
    starts_[row] = acts && runner_.is_at_start(seat) ? 1 : 0;
    if (!acts) continue;
    preprocessor.observation(observation(seat), observations_.view().row(row));
    randoms_[row] = runner_.random(seat);
  }
  if (std::ranges::none_of(active_, std::identity())) return;
  actor_->act(parameters, {.observations = observations_.view(),
                           .active = active_,
                           .starts = starts_,
                           .randoms = randoms_,
                           .seeds = seeds_,
                           .progress = progress,
                           .actions = actions_.view(),
                           .log_probabilities = log_probabilities_});
  for (std::size_t row = 0; row < seats_.size(); ++row) {
    if (active_[row] == 0) continue;
    runner_.random(seats_[row]) = randoms_[row];
    runner_.choose(seats_[row],
                   {actions_.view().row(row), log_probabilities_[row], seeds_[row], rescaled_to_});
  }
}

}  // namespace rltrain
