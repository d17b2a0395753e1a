#include "train/setup/combinations.hpp"

#include <fmt/format.h>

#include "config/key_error.hpp"

namespace rltrain {
namespace {

void check_back_translation(const Config& config) {
  const std::optional<SpeakerTask> speaker = config.env->metadata().speaker;
  if (!speaker || speaker->id == config.env->id) {
    throw KeyError("back_translation",
                   fmt::format("back-translation needs a task with instructions to follow, and {} "
                               "has none",
                               config.env->id));
  }
  if (!config.algorithm->capabilities().action_probabilities ||
      config.algorithm->replay_size() > 0) {
    throw KeyError("back_translation", fmt::format("back-translation needs an on-policy algorithm "
                                                   "with a policy of its own, and {} is not one",
                                                   config.algorithm->kind));
  }
  config.algorithm->check_weights(config.back_translation->imitation, "back_translation");
}

void check_data(const Config& config) {
  const AlgorithmOptions& algorithm = *config.algorithm;
  if (algorithm.capabilities().needs_data && !config.is_offline()) {
    throw KeyError(config.data ? "data.use" : "algorithm.kind",
                   algorithm.kind + " learns only from a dataset",
                   config.data ? "set data.use to \"only\"" : "set data.path");
  }
  if (!config.data) return;
  if (config.is_offline() && config.sync->has_actors()) {
    throw KeyError("sync.kind", "actor_learner has nothing to act for when data.use is \"only\"",
                   "use barrier, with run.threads or sync.workers");
  }
  if (algorithm.replay_size() == 0) {
    throw KeyError("data", algorithm.kind + " has no replay, so it cannot learn from [data]",
                   "clone the data with bc, and start from that with run.init_from");
  }
}

void check_hindsight(const Config& config) {
  const auto refuse = [](const std::string& key, const char* reason) {
    throw KeyError(key, fmt::format("'algorithm.hindsight' cannot be used with '{}'", key), reason);
  };
  if (config.env->frame_stack > 1)
    refuse("env.frame_stack", "it stacks the goals too; stack the other parts in a wrapper");
  if (config.env->action_repeat > 1)
    refuse("env.action_repeat", "a step's reward is then a sum, which the goals do not give");
  if (config.sync->has_actors() && !config.env->variation.constants(true).empty()) {
    throw KeyError(
        "sync.kind",
        "under actor_learner, 'algorithm.hindsight' cannot be used with env.curriculum or "
        "env.randomize: the learner relabels in an environment that they do not reach",
        "use barrier");
  }
}

void check_auxiliary(const Config& config) {
  for (const AuxiliaryTask& task : config.algorithm->auxiliary.tasks()) {
    if (!config.algorithm->capabilities().auxiliary_losses)
      throw KeyError("algorithm.auxiliary", config.algorithm->kind + " takes no auxiliary losses");
    // A replay's batch tells of a termination only by a discount of 0.
    if (task.target_kind() == AuxiliaryTask::TargetKind::next_observation &&
        config.algorithm->replay_size() > 0 && config.algorithm->gamma == 0) {
      throw KeyError(
          task.key("target"),
          "with a replay, predicting the next observation needs 'algorithm.gamma' above 0");
    }
    if (task.target_kind() != AuxiliaryTask::TargetKind::info) continue;
    if (config.is_multi_agent())
      throw KeyError(task.key("target"), "with several agents, a target cannot come from info");
    if (!config.env->reports_each_step()) {
      throw KeyError(task.key("target"), config.env->id + " has no info at each step",
                     "only an environment of kind \"gymnasium\" has");
    }
    if (config.is_offline()) {
      throw KeyError(task.key("target"), "a dataset has no info",
                     "predict a part of the observation");
    }
  }
}

void check_one_agent(const Config& config) {
  const auto refuse = [&](const char* key) {
    throw KeyError(key,
                   fmt::format("'{}' needs several agents, and {} has one", key, config.env->id),
                   "use a native game, or env.kind = \"pettingzoo\"");
  };
  if (config.agents) refuse("agents");
  if (config.self_play) refuse("self_play");
  if (config.eval.opponent) refuse("eval.opponent");
}

void check_several_agents(const Config& config) {
  const auto refuse = [&](const char* key, std::string_view what) {
    throw KeyError(key, fmt::format("{} cannot be used with {}, which has several agents", what,
                                    config.env->id));
  };
  if (config.data) refuse("data", "[data]");
  if (config.algorithm->relabels_goals()) refuse("algorithm.hindsight", "'algorithm.hindsight'");
  if (config.eval.mode == Mode::beam) refuse("eval.mode", "beam search");
  if (!config.self_play) return;
  if (config.agents && config.agents->policies.size() > 1) {
    throw KeyError(
        "self_play",
        "self-play needs one policy for both players, but 'agents.policies' names several",
        "without [self_play], each learns against the other's latest");
  }
  if (lowercase(config.eval.metric) == rating_metric) {
    throw KeyError("eval.metric",
                   "'rating' cannot pick a checkpoint: it is only relative to the run's own pool",
                   "use return, win or loss against eval.opponent");
  }
}

}  // namespace

void require_supported_splits(const Config& config) {
  for (const auto& [name, env] : config.splits) {
    if (env->metadata().is_multi_agent != config.is_multi_agent())
      throw KeyError("eval.splits." + name,
                     fmt::format("only one of [env] and the split '{}' has several agents", name));
    if (config.eval.opponent && minimax_depth(*config.eval.opponent) &&
        !env->foreign_code().empty()) {
      throw KeyError(
          "eval.opponent",
          fmt::format("minimax needs a game that can save its state, and {} cannot", env->id),
          "use random or a checkpoint");
    }
  }
}

void require_supported_combination(const Config& config) {
  if (config.is_multi_agent()) {
    check_several_agents(config);
  } else {
    check_one_agent(config);
  }
  if (config.env->is_vector() && config.algorithm->rollout_episodes) {
    throw KeyError("algorithm.rollout_episodes",
                   "'algorithm.rollout_episodes' cannot be used with a vector environment",
                   "its copies cannot wait for each other: set algorithm.rollout");
  }
  if (config.back_translation) check_back_translation(config);
  check_data(config);
  if (config.algorithm->relabels_goals()) check_hindsight(config);
  check_auxiliary(config);
}

}  // namespace rltrain
