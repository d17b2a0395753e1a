#include "train/setup/memory_estimate.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/quantities.hpp"
#include "config/key_error.hpp"
#include "rl/replay/buffer.hpp"
#include "train/setup/dataset.hpp"
#include "train/setup/lag.hpp"

namespace rltrain {
namespace {

/// The sizes that memory use depends on. They are doubles, since a mistaken config can overflow any
/// integer.
struct Sizes {
  double workers;
  double threads;  // Threads for each worker.
  double queue;    // The rounds in the actors' queue; 0 without actors.
  double num_envs;
  double duration;
  double episodes;   // Episodes in an evaluation.
  double eval_envs;  // For each scored split.
  double pool;       // Past policies in the self-play pool.
  double beam_width;
  double replay;
  double batch;  // A limit on the samples in an update.
  double parameters;
  double units;          // Floats for each row, over all layers.
  double learned_units;  // The part of `units` in layers with parameters.
  double workspace;      // Floats that the layers need regardless of the number of rows.
};

/// The steps of one environment in a round. Whole episodes are no longer than a known time limit.
double rollout_length(const Config& config) {
  const auto guess = static_cast<double>(config.algorithm->expected_rollout_length());
  if (config.algorithm->rollout) return guess;
  const auto episodes = static_cast<double>(*config.algorithm->rollout_episodes);
  double length = guess;
  for (const char* key : {"env.time_limit", "env.options.max_episode_steps"}) {
    if (const Value* limit = config.resolved.find_path(key); limit != nullptr && limit->is_number())
      length = std::min(length, limit->number() * episodes);
  }
  if (const std::optional<std::size_t> limit = config.env->metadata().longest_episode)
    length = std::min(length, static_cast<double>(*limit) * episodes);
  return length;
}

Sizes sizes_of(const Plan& plan, const PolicyPlan& policy) {
  const Config& config = plan.config;
  double units = 0, learned_units = 0, workspace = 0;
  for (const Layer& layer : policy.architecture.graph().layers) {
    const LayerMemory extra = layer.kind->extra_memory(layer);
    const double layer_units = static_cast<double>(layer.width()) + extra.per_row;
    units += layer_units;
    if (!layer.parameters.empty()) learned_units += layer_units;
    workspace += extra.workspace;
  }
  return {.workers = static_cast<double>(config.sync->workers),
          .threads = static_cast<double>(config.run.thread_count()),
          .queue = config.sync->has_actors() ? static_cast<double>(rounds_ahead(plan) + 1) : 0,
          .num_envs = static_cast<double>(policy.roles.count()),
          .duration = rollout_length(config),
          .episodes = static_cast<double>(config.eval.episodes),
          .eval_envs = config.eval.episodes > 0
                           ? static_cast<double>(config.eval.count *
                                                 std::max<std::size_t>(policy.agents.size(), 1))
                           : 0,
          .pool = config.self_play ? static_cast<double>(config.self_play->pool) : 0,
          .beam_width = config.eval.episodes > 0 && config.eval.mode == Mode::beam
                            ? static_cast<double>(config.eval.beam_width)
                            : 0,
          .replay = static_cast<double>(config.is_offline() && policy.data
                                            ? policy.data->replay_capacity(1)
                                            : config.algorithm->replay_size()),
          .batch = INFINITY,
          .parameters = static_cast<double>(policy.architecture.layout().size()),
          .units = units,
          .learned_units = learned_units,
          .workspace = workspace};
}

double bytes_for(const Plan& plan, const PolicyPlan& policy, const Sizes& sizes) {
  // The parameters, the optimizer's two moments, a reduced gradient and the best policy; then a
  // checkpoint's four buffers, twice over while it is encoded.
  constexpr double shared_copies = 5 + 2 * 4;
  // A worker's own parameters or a chunk's gradient, the whole gradient, and transposed weights.
  constexpr double thread_copies = 3;
  constexpr double workspace_copies = 2;  // One for acting, one for learning.
  constexpr double floats_per_env = 128;  // An environment's state, and its copy in a checkpoint.
  // The rollout and its samples, with some numbers beside the observation, action and state.
  const auto step =
      static_cast<double>(2 * (policy.spaces.observation_width() + policy.spaces.action_width()) +
                          18 + 2 * policy.architecture.graph().state_width);
  const bool has_actors = plan.config.sync->has_actors();
  const double learners = has_actors ? 1 : sizes.workers;
  const double num_envs = sizes.num_envs * sizes.workers / learners;
  const double samples = num_envs * sizes.duration;
  const double batch = std::min(sizes.batch, plan.config.algorithm->largest_batch(samples));
  const double chunk =
      static_cast<double>(policy.architecture.chunk()) *
      static_cast<double>(plan.config.algorithm->sequence_length(policy.architecture.graph()));
  const double activations = sizes.units * (num_envs + 2 * std::min(batch, sizes.threads * chunk));
  // A replay's batch is gathered whole, with its next observations.
  const auto replay_step = static_cast<double>(
      ReplayBuffer::bytes_per_step(policy.spaces, plan.config.env->frame_stack > 1) +
      plan.config.algorithm->sampler_bytes_per_step());
  const double replay =
      sizes.replay > 0 ? sizes.replay * replay_step / sizeof(float) + batch * step : 0;
  const double thread = thread_copies * sizes.parameters + workspace_copies * sizes.workspace;
  const double learner =
      replay + sizes.threads * thread + samples * step + activations + num_envs * floats_per_env;
  // A queued round has a policy and a rollout, which a checkpoint copies.
  const double actors = has_actors ? sizes.queue * (sizes.parameters + samples * step) +
                                         sizes.workers * (sizes.parameters + sizes.workspace)
                                   : 0;

  // Every scored split keeps its environments, with their latest and final observations, but only
  // one at a time has a network. A beam holds each observation for a step, and in its old and new
  // entries.
  const auto observation = static_cast<double>(policy.spaces.observation_width());
  const auto splits = static_cast<double>(plan.config.scored_splits.size());
  const double evaluation =
      sizes.eval_envs * (splits * (3 * observation + floats_per_env) + sizes.units) +
      sizes.beam_width * (4 * observation + sizes.units);
  // A past policy has its weights and their copy in a checkpoint, and acts in every worker.
  const double opponent =
      2 * sizes.parameters +
      sizes.workers * (sizes.workspace + sizes.num_envs * (observation + sizes.units));
  return sizeof(float) * (shared_copies * sizes.parameters + learners * learner + actors +
                          evaluation + sizes.pool * opponent) +
         2 * sizeof(double) * sizes.episodes + plan.dataset_bytes;
}

/// The key that sets the largest of the network's widths.
std::string widest_network_key(const Config& config) {
  if (config.network.layers) return "network.layers";
  const auto width_in = [&](const char* key) {
    double width = 0;
    if (const Value* value = config.resolved.find_path(key))
      for_each_leaf(*value, [&](const Value& leaf) { width = std::max(width, leaf.number()); });
    return width;
  };
  return std::ranges::max({"network.hidden", "network.memory_size", "algorithm.embedding"}, {},
                          width_in);
}

/// The key that, given a modest value, would save the most.
std::string most_costly_key(const Plan& plan) {
  const PolicyPlan& policy =
      *std::ranges::max_element(plan.policies, {}, [&](const PolicyPlan& candidate) {
        return bytes_for(plan, candidate, sizes_of(plan, candidate));
      });
  const Sizes sizes = sizes_of(plan, policy);
  const auto with = [&](double Sizes::* size, double modest) {
    Sizes changed = sizes;
    changed.*size = std::min(changed.*size, modest);
    return changed;
  };
  Sizes small_network = with(&Sizes::parameters, 1e5);
  small_network.units -= std::max(sizes.learned_units - 1e3, 0.0);
  small_network.workspace = 0;
  const std::vector<std::pair<std::string, Sizes>> reductions{
      {"sync.workers", with(&Sizes::workers, 2)},
      {"sync.max_lag", with(&Sizes::queue, 2)},
      {"run.threads", with(&Sizes::threads, 2)},
      {"eval.episodes", with(&Sizes::episodes, 100)},
      {"eval.count", with(&Sizes::eval_envs, 10)},
      {"self_play.pool", with(&Sizes::pool, 20)},
      {"eval.beam_width", with(&Sizes::beam_width, 5)},
      {plan.config.is_offline() ? "data.path" : "algorithm.replay", with(&Sizes::replay, 1e4)},
      {"algorithm.batch",
       plan.config.algorithm->capabilities().off_policy ? with(&Sizes::batch, 256) : sizes},
      {"env.count", with(&Sizes::num_envs, 8)},
      {plan.config.algorithm->rollout ? "algorithm.rollout" : "algorithm.rollout_episodes",
       with(&Sizes::duration, 256)},
      {widest_network_key(plan.config), small_network}};
  return std::ranges::min(
             reductions, {},
             [&](const auto& reduction) { return bytes_for(plan, policy, reduction.second); })
      .first;
}

}  // namespace

double estimate_memory(const Plan& plan) {
  double bytes = 0;
  for (const PolicyPlan& policy : plan.policies)
    bytes += bytes_for(plan, policy, sizes_of(plan, policy));
  return bytes;
}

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
