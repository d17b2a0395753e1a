#include "train/setup/refusals.hpp"

#include "config/key_error.hpp"
#include "train/setup/plan.hpp"

namespace rltrain {
namespace {

using Facts = const RunFacts&;

Capabilities algorithm_of(Facts run) { return run.config.algorithm->capabilities(); }
bool has_hindsight(Facts run) { return run.config.algorithm->relabels_goals(); }
bool has_one_agent(Facts run) { return run.agents != nullptr && !is_multi_agent(*run.agents); }
bool has_agents(Facts run) { return run.agents != nullptr && is_multi_agent(*run.agents); }
bool has_central_critic(Facts run) {
  return run.config.agents && run.config.agents->central_critic;
}
bool has_privileged_parts(Facts run) {
  return has_central_critic(run) ||
         (run.agents != nullptr && std::ranges::any_of(*run.agents, [](const Agent& agent) {
            return agent.spaces->has_privileged_parts();
          }));
}
bool is_vector(Facts run) { return run.config.env->is_vector(); }
bool is_shared(Facts run) { return run.config.env->is_shared; }
bool is_new_offline(Facts run) { return run.is_new && run.config.is_offline(); }
bool predicts_info(Facts run) { return !run.config.algorithm->auxiliary.info_keys().empty(); }
bool is_varied(Facts run, bool is_drawn) {
  return std::ranges::count(run.config.env->variation.constants(true), is_drawn,
                            &VariedConstant::is_drawn) > 0;
}
/// Whether `has` holds for [env] or for a split.
bool any_env(Facts run, bool (*has)(const EnvOptions&)) {
  return has(*run.config.env) || std::ranges::any_of(run.config.splits, [&](const auto& split) {
           return has(*split.second);
         });
}

constexpr const char* offline = "data.use = \"only\"";
constexpr const char* vector_env = "a vector environment";
constexpr const char* one_agent = "a single-agent environment";
constexpr const char* several_agents_remedy =
    "use a native game, env.kind = \"pettingzoo\", or a plug-in that names its agents";
constexpr const char* only_evaluates =
    "training never steps the environment, so it would do nothing";
constexpr const char* evaluation_remedy = "for evaluation, set env.options or a split";
constexpr const char* share_env = "eval.share_env or an instance";
constexpr const char* one_copy = "there is only one copy";
constexpr const char* resets_itself = "its copies start their episodes out of rltrain's reach";

constexpr Refusal rows[] = {
    // Environments.
    {"env.action_repeat", "env.action_repeat", "a built-in board game or task with instructions",
     "an action means something else at each step", "",
     [](Facts run) {
       return any_env(run, [](const EnvOptions& env) {
         return env.action_repeat > 1 && !env.metadata().can_repeat_actions;
       });
     }},
    {"env.action_repeat", "env.action_repeat", vector_env,
     "its copies cannot wait while the others repeat", "repeat them in its own step",
     [](Facts run) {
       return any_env(
           run, [](const EnvOptions& env) { return env.is_vector() && env.action_repeat > 1; });
     }},
    {"algorithm.rollout_episodes", "algorithm.rollout_episodes", vector_env,
     "its copies cannot wait for each other", "set algorithm.rollout",
     [](Facts run) { return is_vector(run) && run.config.algorithm->rollout_episodes; }},
    {"env.time_limit", "env.time_limit", vector_env, resets_itself,
     "let it truncate its own episodes",
     [](Facts run) {
       return any_env(run, [](const EnvOptions& env) { return env.is_vector() && env.time_limit; });
     }},
    {"env.curriculum", "env.curriculum", vector_env, resets_itself, "",
     [](Facts run) { return is_vector(run) && is_varied(run, false); }},
    {"env.randomize", "env.randomize", vector_env, resets_itself, "",
     [](Facts run) { return is_vector(run) && is_varied(run, true); }},
    {"env.preset", "env.preset", vector_env, "the preset's wrappers take one copy",
     "remove env.vector",
     [](Facts run) {
       return any_env(run,
                      [](const EnvOptions& env) { return env.is_vector() && env.has_preset(); });
     }},

    // An environment that exists once.
    {"eval.share_env", share_env, "a native task, a plug-in or a vector environment",
     "only a single environment in Python can be shared", "",
     [](Facts run) { return is_shared(run) && (!run.config.env->is_remote() || is_vector(run)); }},
    {"env.count", share_env, "env.count above 1, or a teacher's own copies", one_copy,
     "set env.count = 1",
     [](Facts run) { return is_shared(run) && run.config.env_roles().count() > 1; }},
    {"eval.count", share_env, "eval.count above 1", one_copy, "set eval.count = 1",
     [](Facts run) { return is_shared(run) && run.config.eval.count > 1; }},
    {"sync.workers", share_env, "several workers or ranks, or actor_learner", one_copy,
     "set sync = { kind = \"barrier\", workers = 1 }",
     [](Facts run) {
       const SyncOptions& sync = *run.config.sync;
       return is_shared(run) && (sync.workers * run.ranks > 1 || sync.has_actors());
     }},
    {"eval.splits", share_env, "eval.splits", one_copy, "",
     [](Facts run) { return is_shared(run) && !run.config.eval.splits.members().empty(); }},
    {"algorithm.hindsight", share_env, "algorithm.hindsight", "it relabels in a second copy", "",
     [](Facts run) { return is_shared(run) && has_hindsight(run); }},
    {"eval.video", share_env, "eval.video", "a video is drawn by a second copy", "",
     [](Facts run) { return is_shared(run) && run.config.eval.video == true; }},
    {"eval.share_env", share_env, "env.train_wrappers, env.randomize or env.preset",
     "evaluation's copy would have to differ from training's", "",
     [](Facts run) {
       const EnvOptions& env = *run.config.env;
       return is_shared(run) &&
              (env.has_train_wrappers() || is_varied(run, true) || env.has_preset());
     }},

    // Several agents.
    {"agents", "[agents]", one_agent, "it needs several agents", several_agents_remedy,
     [](Facts run) { return has_one_agent(run) && run.config.agents; }},
    {"self_play", "[self_play]", one_agent, "it needs several agents", several_agents_remedy,
     [](Facts run) { return has_one_agent(run) && run.config.self_play; }},
    {"eval.opponent", "eval.opponent", one_agent, "it needs several agents", several_agents_remedy,
     [](Facts run) { return has_one_agent(run) && run.config.eval.opponent; }},
    {"agents.central_critic", "agents.central_critic", "a native game or a plug-in",
     "it has no state() for the critic to read",
     "in a plug-in, add what the critic needs to the observation",
     [](Facts run) {
       return has_agents(run) && has_central_critic(run) && !run.config.env->is_remote();
     }},
    {"self_play", "[self_play]", "several agents.policies",
     "self-play needs one policy for both players",
     "without [self_play], each learns against the other's latest",
     [](Facts run) {
       return run.config.self_play && run.config.agents && run.config.agents->policies.size() > 1;
     }},
    {"eval.metric", "eval.metric = \"rating\"", "[self_play]",
     "a rating is only relative to the run's own pool, so it cannot pick a checkpoint",
     "use return, win or loss against eval.opponent",
     [](Facts run) {
       return run.config.self_play && lowercase(run.config.eval.metric) == rating_metric;
     }},
    {"eval.opponent", "minimax", "a game in Python or in a plug-in",
     "only built-in games are known to be deterministic, with players who alternate",
     "use random or a checkpoint",
     [](Facts run) {
       return run.config.eval.opponent && minimax_depth(*run.config.eval.opponent) &&
              run.config.names_foreign_code();
     }},

    // Data.
    {"data", "[data]", "an on-policy algorithm", "it has no replay to hold the data",
     "clone the data with bc, and start from that with run.init_from",
     [](Facts run) { return run.config.data && !algorithm_of(run).off_policy; }},
    {"algorithm.kind", "bc", "any data.use but \"only\", or no [data]",
     "it learns only from a dataset", "set data.path, with data.use = \"only\"",
     [](Facts run) { return algorithm_of(run).needs_data && !run.config.is_offline(); }},
    {"data", "[data]", "privileged or agents.central_critic",
     "a dataset holds what the policy observed, and no state", "",
     [](Facts run) { return run.config.data && has_privileged_parts(run); }},
    {"sync.kind", "actor_learner", offline, "the actors have nothing to act for",
     "use barrier, with run.threads or sync.workers",
     [](Facts run) { return run.config.is_offline() && run.config.sync->has_actors(); }},
    {"self_play", "[self_play]", offline, only_evaluates, "set eval.opponent",
     [](Facts run) { return run.config.is_offline() && run.config.self_play; }},
    {"env.curriculum", "env.curriculum", offline, only_evaluates, evaluation_remedy,
     [](Facts run) { return is_new_offline(run) && is_varied(run, false); }},
    {"env.randomize", "env.randomize", offline, only_evaluates, evaluation_remedy,
     [](Facts run) { return is_new_offline(run) && is_varied(run, true); }},
    {"env.delay", "env.delay", offline, only_evaluates, "",
     [](Facts run) { return is_new_offline(run) && run.config.env->delay.seconds > 0; }},
    {"env.train_wrappers", "env.train_wrappers", offline, only_evaluates, evaluation_remedy,
     [](Facts run) { return is_new_offline(run) && run.config.env->has_train_wrappers(); }},

    // Sets.
    {"network.items", "network.items", "env.frame_stack", "the frames would be taken for items",
     "use network.memory",
     [](Facts run) {
       return !run.config.network.items.items.value_or(Names()).empty() &&
              run.config.env->frame_stack > 1;
     }},

    // Privileged parts, and an adaptive rate.
    {"algorithm.kind", "privileged or agents.central_critic", "dqn, pqn, bc or some network.layers",
     "no critic reads the state",
     "use ppo, actor_critic, sac, td3 or td7; in network.layers, let a critic's layer read "
     "\"state\"",
     [](Facts run) {
       return run.policy != nullptr && run.policy->architecture.ignores_privileged_parts();
     }},

    {"algorithm.adaptive_lr", "algorithm.adaptive_lr", "one update in a round",
     "the KL divergence is 0 before the first update", "raise algorithm.epochs",
     [](Facts run) {
       const Config& config = run.config;
       return config.resolved.find_path("algorithm.adaptive_lr") != nullptr &&
              run.policy != nullptr && config.algorithm->rollout &&
              config.algorithm->most_updates(
                  {.sequences = run.policy->roles.policy().size * *config.algorithm->rollout}) == 1;
     }},

    // Categorical critics.
    {"env.normalize_rewards", "env.normalize_rewards", "algorithm.bins",
     "rewards are then scaled to fit the bins", "set env.normalize_rewards = false",
     [](Facts run) {
       return algorithm_of(run).categorical_critic && run.config.env->preprocess.normalize_rewards;
     }},

    // Hindsight.
    {"env.frame_stack", "algorithm.hindsight", "env.frame_stack", "it stacks the goals too",
     "stack the other parts in a wrapper",
     [](Facts run) { return has_hindsight(run) && run.config.env->frame_stack > 1; }},
    {"env.privileged", "algorithm.hindsight", "a goal in env.privileged",
     "it relabels the goals that the policy observes", "",
     [](Facts run) {
       const Names parts = run.config.env->privileged.value_or(Names());
       return has_hindsight(run) &&
              (find_name(parts, "achieved_goal") || find_name(parts, "desired_goal"));
     }},
    {"env.action_repeat", "algorithm.hindsight", "env.action_repeat",
     "a step's reward is then a sum, which the goals do not give", "",
     [](Facts run) { return has_hindsight(run) && run.config.env->action_repeat > 1; }},
    {"sync.kind", "algorithm.hindsight", "env.curriculum or env.randomize under actor_learner",
     "the learner relabels in an environment that they do not reach", "use barrier",
     [](Facts run) {
       return has_hindsight(run) && run.config.sync->has_actors() &&
              (is_varied(run, false) || is_varied(run, true));
     }},
    {"algorithm.hindsight", "algorithm.hindsight", "a network that has memory",
     "its burn-in would have seen another goal", "",
     [](Facts run) {
       return has_hindsight(run) && run.policy != nullptr &&
              run.policy->architecture.graph().state_width > 0;
     }},
    {"algorithm.hindsight", "algorithm.hindsight", "several agents",
     "no interface for several agents has a compute_reward", "",
     [](Facts run) { return has_hindsight(run) && has_agents(run); }},

    // Auxiliary losses and back-translation.
    {"algorithm.auxiliary", "algorithm.auxiliary",
     "an algorithm of your own that does not declare it", "it takes no auxiliary losses", "",
     [](Facts run) {
       return !run.config.algorithm->auxiliary.tasks().empty() &&
              !algorithm_of(run).auxiliary_losses;
     }},
    {"algorithm.auxiliary", "an auxiliary target in info", "a native task or a plug-in",
     "it has no info at each step", "only an environment in Python has",
     [](Facts run) { return predicts_info(run) && !run.config.env->reports_each_step(); }},
    {"algorithm.auxiliary", "an auxiliary target in info", offline, "a dataset has no info",
     "predict a part of the observation",
     [](Facts run) { return predicts_info(run) && run.config.is_offline(); }},
    {"back_translation", "[back_translation]", "a task without instructions",
     "there is nothing for a speaker to write", "",
     [](Facts run) {
       return run.config.back_translation && !run.config.env->metadata().has_instructions;
     }},
    {"back_translation", "[back_translation]", "an off-policy or value-based algorithm",
     "its imitation losses need an on-policy algorithm with action probabilities", "",
     [](Facts run) {
       return run.config.back_translation &&
              (algorithm_of(run).off_policy || !algorithm_of(run).action_probabilities);
     }},

    // Back ends, threads, ranks and lag.
    {"network.precision", "network.precision = \"bf16\"", "the torch back end",
     "it does not compute in bf16", "use the fused back end on the CPU",
     [](Facts run) {
       return run.config.network.precision == "bf16" && run.config.network.uses_torch();
     }},
    {"network.backend", "a torch layer", "the torch back end or a GPU",
     "its module runs in Python, on the CPU", "use the fused back end on the CPU",
     [](Facts run) {
       return run.config.network.uses_torch() && !run.config.network.foreign_code().empty();
     }},
    {"sync.kind", "a sync.kind other than allreduce", "several MPI ranks",
     "it works within one process", "set it to \"allreduce\", or start without the launcher",
     [](Facts run) { return run.ranks > 1 && !run.config.sync->spans_ranks(); }},
    {"run.threads", "run.threads above 1", "the torch back end", "libtorch runs each batch whole",
     "use the fused back end on the CPU, or more workers under barrier",
     [](Facts run) {
       return run.trains && run.policy != nullptr && run.config.run.thread_count() > 1 &&
              run.policy->architecture.backend() == Backend::torch;
     }},
    {"sync.max_lag", "sync.max_lag", "algorithm.rollout_episodes under ppo or pqn",
     "a round may then take any number of updates",
     "set algorithm.rollout, or leave max_lag unset for a lag of one round",
     [](Facts run) {
       const AlgorithmOptions& algorithm = *run.config.algorithm;
       return run.config.sync->max_lag > 0 && !algorithm.rollout && !algorithm.most_updates({});
     }},

    // Beam search.
    {"eval.mode", "beam search", "several agents", "no one agent controls the episode",
     "use greedy or sample",
     [](Facts run) { return run.searched != nullptr && is_multi_agent(run.searched->agents()); }},
    {"eval.mode", "beam search", "an environment in Python, or a plug-in without save",
     "it branches from saved states", "use greedy or sample",
     [](Facts run) {
       return run.searched != nullptr && (!run.searched->can_save() || run.config.env->is_remote());
     }},
    {"eval.mode", "beam search", "real or composite actions",
     "it tries every choice of one discrete action", "use greedy or sample",
     [](Facts run) {
       if (run.searched == nullptr) return false;
       const std::vector<ActionPart>& action = run.searched->spaces().action;
       return action.size() != 1 || !action[0].is_discrete();
     }},
    {"eval.mode", "beam search", "a value-based algorithm",
     "it ranks episodes by the actions' probabilities", "use greedy or sample",
     [](Facts run) { return run.searched != nullptr && !algorithm_of(run).action_probabilities; }},
};

}  // namespace

std::span<const Refusal> refusals() { return rows; }

void require_supported(const RunFacts& facts) {
  for (const Refusal& row : rows) {
    if (!row.applies(facts)) continue;
    throw KeyError(
        row.key,
        fmt::format("{} cannot be used with {}: {}", row.setting, row.conflict, row.reason),
        row.remedy);
  }
}

}  // namespace rltrain
