#include "train/setup/memory_estimate.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/quantities.hpp"
#include "config/key_error.hpp"
#include "rl/replay/buffer.hpp"

namespace rltrain {
namespace {

/// The sizes that memory use depends on. They are doubles, since a mistaken config can overflow any
/// integer.
struct Sizes {
  double workers;
  double num_envs;
  double duration;
  double episodes;  // Episodes in an evaluation.
  double replay;
  double batch;  // A limit on the rows that a network learns from at once.
  double parameters;
  double units;      // Floats for each row, over all layers.
  double workspace;  // What the layers need whatever the number of rows.
};

Sizes sizes_of(const Plan& plan) {
  const Config& config = plan.config;
  double units = 0, workspace = 0;
  for (const Layer& layer : plan.architecture.graph().layers) {
    const LayerMemory extra = layer.kind->extra_memory(layer);
    units += static_cast<double>(layer.width()) + extra.per_row;
    workspace += extra.workspace;
  }
  return {.workers = static_cast<double>(config.sync->workers),
          .num_envs = static_cast<double>(config.env_roles().count()),
          .duration = static_cast<double>(config.algorithm->expected_rollout_length()),
          .episodes = static_cast<double>(config.eval.episodes),
          .replay = static_cast<double>(config.algorithm->replay_size()),
          .batch = INFINITY,
          .parameters = static_cast<double>(plan.architecture.layout().size()),
          .units = units,
          .workspace = workspace};
}

double bytes_for(const Plan& plan, const Sizes& sizes) {
  // The parameters, the optimizer's two moments, a reduced gradient and the best policy; then a
  // checkpoint's four buffers, twice over while it is encoded.
  constexpr double shared_copies = 5 + 2 * 4;
  // A worker's own parameters, their gradient, and transposed weights.
  constexpr double worker_copies = 3;
  constexpr double workspace_copies = 2;  // One for acting, one for learning.
  constexpr double floats_per_env = 128;  // An environment's state, and its copy in a checkpoint.
  // The rollout and its samples, with some numbers beside the observation, action and state.
  const auto step =
      static_cast<double>(2 * (plan.spaces.observation_width() + plan.spaces.action_width()) + 18 +
                          2 * plan.architecture.graph().state_width);
  const double samples = sizes.num_envs * sizes.duration;
  const double activations =
      sizes.units *
      (sizes.num_envs + 2 * std::min(sizes.batch, plan.config.algorithm->largest_batch(samples)));
  const double replay =
      sizes.replay * static_cast<double>(ReplayBuffer::floats_per_step(plan.spaces));
  const double worker = replay + worker_copies * sizes.parameters + samples * step + activations +
                        sizes.num_envs * floats_per_env + workspace_copies * sizes.workspace;
  return sizeof(float) * (shared_copies * sizes.parameters + sizes.workers * worker) +
         2 * sizeof(double) * sizes.episodes;
}

/// The key that, given a modest value, would save the most.
std::string most_costly_key(const Plan& plan) {
  const Sizes sizes = sizes_of(plan);
  const auto with = [&](double Sizes::* size, double modest) {
    Sizes changed = sizes;
    changed.*size = std::min(changed.*size, modest);
    return changed;
  };
  Sizes small_network = with(&Sizes::parameters, 1e5);
  small_network.units = std::min(sizes.units, 1e3);
  small_network.workspace = 0;
  const std::vector<std::pair<std::string, Sizes>> reductions{
      {"sync.workers", with(&Sizes::workers, 8)},
      {"eval.episodes", with(&Sizes::episodes, 100)},
      {"algorithm.replay", with(&Sizes::replay, 1e4)},
      {"algorithm.batch",
       plan.config.algorithm->replay_size() > 0 ? with(&Sizes::batch, 256) : sizes},
      {"env.count", with(&Sizes::num_envs, 64)},
      {plan.config.algorithm->rollout ? "algorithm.rollout" : "algorithm.rollout_episodes",
       with(&Sizes::duration, 256)},
      {plan.config.network.layers ? "network.layers" : "network.hidden", small_network}};
  return std::ranges::min(reductions, {},
                          [&](const auto& reduction) { return bytes_for(plan, reduction.second); })
      .first;
}

}  // namespace

double estimate_memory(const Plan& plan) { return bytes_for(plan, sizes_of(plan)); }

void require_memory(const Plan& plan, double available) {
  const double needed = estimate_memory(plan);
  if (needed <= available) return;
  const std::string key = most_costly_key(plan);
  throw locate(
      KeyError(
          key,
          fmt::format(
              "'{}' is too large: the run would need about {} of memory, and {} is all there is",
              key, format_bytes(needed), format_bytes(available))),
      plan.config.resolved);
}

}  // namespace rltrain
