#include "train/setup/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/suggestion.hpp"
#include "config/key_error.hpp"
#include "env/gymnasium/interpreters.hpp"
#include "train/setup/refusals.hpp"
#include "train/setup/training_checks.hpp"

namespace rltrain {
namespace {

/// What is learned by creating each of the config's environments once.
struct EnvProbe {
  RunSpaces spaces;
  DataProvenance trained_on{}, scored_on{};
  std::set<std::string> trained_parts{};
  double dataset_bytes = 0;
  std::string data_defect{};
};

/// Checks a split against the training environment, and returns whether it can be scored.
bool probe_split(Config& config, const std::string& name, const Environment& split,
                 EnvProbe& probe) {
  const EnvOptions& env = config.env_of(name);
  seat_policies(config, probe.spaces, split.agents(),
                &env == config.env.get() ? "env.train_wrappers" : "eval.splits." + name);
  if (config.eval.opponent) require_two_players(env, split.agents().size(), "eval.opponent");
  if (config.eval.mode == Mode::beam) require_searchable(config, split);
  const EpisodeDataset* dataset = split.dataset();
  if (dataset == nullptr) return true;
  probe.dataset_bytes = std::max(probe.dataset_bytes, dataset->bytes);
  if (probe.data_defect.empty()) probe.data_defect = dataset->defect;
  const auto is_trained = [&](const std::string& part) {
    return probe.trained_parts.contains(part);
  };
  if (name != "train" && std::ranges::any_of(dataset->parts, is_trained))
    config.notices.push_back(
        fmt::format("split '{}' is scored on episodes that are trained on", name));
  if (dataset->is_labelled) {
    probe.scored_on.merge(dataset->held_out);
    return true;
  }
  const std::string hint =
      fmt::format("`rltrain eval --split {} --{} FILE` plays it", name, dataset->submission);
  if (name == config.eval.split) {
    throw KeyError(
        "eval.split",
        fmt::format("split '{}' has no {}, so it cannot pick a checkpoint", name, dataset->labels),
        hint);
  }
  config.notices.push_back(
      fmt::format("split '{}' has no {}, so it is not scored; {}", name, dataset->labels, hint));
  return false;
}

void require_goals(const EnvOptions& env, Environment& training) try {
  goal_columns(training.spaces());
  if (training.goals() == nullptr) throw Failure("it has no method compute_reward");
} catch (const Failure& failure) {
  throw KeyError("algorithm.hindsight",
                 fmt::format("'algorithm.hindsight' needs an environment with goals, and {} is "
                             "none: {}",
                             env.id, failure.what()));
}

void require_equal_players(const EnvOptions& env, const Agents& agents) {
  require_two_players(env, agents.size(), "self_play");
  if (!describe_difference(*agents[0].spaces, *agents[1].spaces)) return;
  throw KeyError(
      "self_play",
      fmt::format("self-play needs players with the same spaces, but '{}' has {}, and '{}' has {}",
                  agents[0].name, describe(*agents[0].spaces), agents[1].name,
                  describe(*agents[1].spaces)),
      "remove [self_play], and give each its own policy in agents.policies");
}

bool evaluation_follows(const Config& config) {
  return InterpreterPool::sequel() == InterpreterPool::Sequel::training_and_evaluation &&
         config.eval.episodes > 0;
}

/// Whether the copy that probes [env] is just what an evaluation of this run will need.
bool is_probe_evaluated(const Config& config) {
  const EnvOptions& env = *config.env;
  const auto is_env = [&](const std::string& split) { return &config.env_of(split) == &env; };
  return evaluation_follows(config) && std::ranges::any_of(config.scored_splits, is_env) &&
         !env.has_train_wrappers() && !env.has_preset() && !env.is_vector() &&
         !config.algorithm->relabels_goals();
}

/// Starts all the processes that the run needs, so that they import side by side.
void start_processes(const Config& config) {
  if (InterpreterPool::sequel() == InterpreterPool::Sequel::none) return;
  if (!is_probe_evaluated(config)) config.env->start_early(env_request(config, 1));
  for (std::size_t worker = 0; worker < config.sync->workers && !config.is_offline(); ++worker)
    config.env->start_early(env_request(config, config.env_roles().count()));
  for (const std::string& split : evaluation_follows(config) ? config.scored_splits : Names())
    config.env_of(split).start_early(env_request(config, config.eval.count));
}

EnvProbe probe_environments(Config& config) {
  start_processes(config);
  EnvRequest request = env_request(config, 1, EnvPurpose::inspection);
  request.is_handed_on = is_probe_evaluated(config);
  const auto training = create_environment(*config.env, request);
  const Agents& agents = training->agents();
  require_supported({.config = config, .agents = &agents});
  if (config.self_play) require_equal_players(*config.env, agents);
  if (config.algorithm->relabels_goals()) require_goals(*config.env, *training);
  EnvProbe probe{assign_policies(config.agents, agents)};
  for (const std::string& pattern :
       config.agents ? unmatched_patterns(*config.agents, agents) : Names())
    config.notices.push_back(fmt::format("'{}' in agents.policies matches no agent", pattern));
  if (const EpisodeDataset* dataset = training->dataset()) {
    if (!dataset->is_labelled) {
      throw KeyError("env.options.split",
                     fmt::format("a split without {} cannot be trained on", dataset->labels));
    }
    probe.trained_on = dataset->held_out;
    probe.trained_parts = dataset->parts;
    probe.dataset_bytes = dataset->bytes;
    probe.data_defect = dataset->defect;
  }
  if (config.eval.episodes == 0) return probe;
  std::erase_if(config.scored_splits, [&](const std::string& name) {
    const EnvOptions& env = config.env_of(name);
    const bool differs = &env != config.env.get() || env.has_train_wrappers();
    EnvRequest wanted = env_request(config, 1);
    wanted.is_handed_on = evaluation_follows(config);
    const auto split = differs ? create_environment(env, wanted) : nullptr;
    return !probe_split(config, name, split ? *split : *training, probe);
  });
  return probe;
}

bool has_gaussian_actions(const Config& config, const Spaces& spaces) {
  return !config.algorithm->capabilities().squashes_actions &&
         !std::ranges::all_of(spaces.action, &ActionPart::is_discrete);
}

std::vector<std::shared_ptr<const OptimizerOptions>> assign_optimizers(
    const Config& config, const ParameterLayout& layout) {
  Names names;
  std::vector<std::shared_ptr<const OptimizerOptions>> optimizers;
  for (const ParameterGroup& group : layout.groups()) {
    names.push_back(group.name);
    const auto found = config.optimizer_groups.find(group.name);
    optimizers.push_back(found != config.optimizer_groups.end() ? found->second : config.optimizer);
  }
  for (const auto& [name, options] : config.optimizer_groups) {
    if (std::ranges::find(names, name) != names.end()) continue;
    throw KeyError("optimizer.groups." + name,
                   fmt::format("{} has no parameter group '{}'", config.algorithm->kind, name),
                   offer_names(names, name), KeyError::Reason::unknown_key);
  }
  return optimizers;
}

/// `label` is as in a PolicyPlan.
PolicyPlan plan_policy(const Config& config, const PolicySpaces& policy,
                       const std::string& label) try {
  const Spaces& spaces = policy.spaces;
  const Capabilities capabilities = config.algorithm->capabilities();
  require_supported_actions(config.algorithm->kind, capabilities, spaces);
  Architecture architecture(
      config.network, spaces,
      config.algorithm->auxiliary.add_heads(
          config.algorithm->network_request(spaces, !config.optimizer_groups.empty()), spaces),
      policy.modules);
  require_supported_layers(capabilities, architecture.graph(), !config.network.layers);
  auto optimizers = assign_optimizers(config, architecture.layout());
  const std::size_t columns = config.env->count * std::max<std::size_t>(policy.agents.size(), 1);
  PolicyPlan planned{policy, std::move(architecture), std::move(optimizers),
                     config.algorithm->env_roles(columns), label};
  planned.modules = planned.architecture.modules();
  if (config.env->rescale_actions == true && has_gaussian_actions(config, spaces))
    planned.action_scale = ActionScale(spaces);
  require_supported({.config = config, .policy = &planned});
  return planned;
} catch (const KeyError& error) {
  if (label.empty()) throw;
  throw KeyError(error.key, fmt::format("for the policy '{}', {}", label, error.what()), error.hint,
                 error.reason);
}

void add_network_notices(Plan& plan) {
  const Architecture& architecture = plan.any_architecture();
  for (const std::string& name : architecture.unused_layers()) {
    plan.config.notices.push_back(
        fmt::format("no output needs layer '{}', so it is left out", name));
  }
  if (architecture.graph().precision == Precision::bf16 && !simd::kernels().bf16) {
    plan.config.notices.emplace_back(
        "network.precision is bf16, but this CPU has no AVX512-BF16, so it computes in float32");
  }
}

}  // namespace

std::size_t Plan::find_policy(const std::optional<std::string>& name,
                              const std::string& option) const {
  Names names;
  for (const PolicyPlan& policy : policies) names.push_back(policy.name);
  if (!name && names.size() == 1) return 0;
  if (!name) {
    throw UsageError(fmt::format("this checkpoint has the policies {}: choose one with {}",
                                 join(names), option));
  }
  if (names.front().empty())
    throw UsageError("this checkpoint has one policy, without a name: leave out " + option);
  const auto exact = std::ranges::find(names, *name);
  if (exact != names.end()) return static_cast<std::size_t>(exact - names.begin());
  if (const std::optional<std::size_t> position = find_name(names, *name)) return *position;
  throw UsageError(fmt::format("there is no policy '{}': {}", *name, offer_names(names, *name)));
}

std::size_t Plan::parameter_count() const {
  std::size_t count = 0;
  for (const PolicyPlan& policy : policies) count += policy.architecture.layout().count();
  return count;
}

bool Plan::rescales_actions() const {
  return config.env->rescale_actions.value_or(false) && has_gaussian_actions();
}

bool Plan::has_gaussian_actions() const {
  return std::ranges::any_of(policies, [&](const PolicyPlan& policy) {
    return rltrain::has_gaussian_actions(config, policy.spaces);
  });
}

Plan make_plan(Config config, const std::optional<RunSpaces>& saved_spaces) {
  try {
    auto [spaces, trained_on, scored_on, trained_parts, dataset_bytes, data_defect] =
        saved_spaces ? EnvProbe{*saved_spaces} : probe_environments(config);
    std::vector<PolicyPlan> policies;
    for (const PolicySpaces& policy : spaces)
      policies.push_back(plan_policy(config, policy, spaces.size() > 1 ? policy.name : ""));
    Plan plan{std::move(config),    std::move(policies), std::move(trained_on),
              std::move(scored_on), dataset_bytes,       std::move(data_defect)};
    add_network_notices(plan);
    if (!plan.data_defect.empty()) plan.config.notices.push_back(plan.data_defect);
    if (!saved_spaces) check_training(plan);
    return plan;
  } catch (const KeyError& error) {
    throw locate(error, config.resolved);
  }
}

Plan make_plan(Config config, const Spaces& spaces) {
  return make_plan(std::move(config), RunSpaces{{"", spaces}});
}

void replan(Plan& plan, const Value& edited) {
  Names scored_splits = plan.config.scored_splits;
  plan.config = reread(std::move(plan.config), edited);
  plan.config.scored_splits = std::move(scored_splits);
  for (PolicyPlan& policy : plan.policies) policy = plan_policy(plan.config, policy, policy.label);
}

void require_backend(const Plan& plan) {
  try {
    plan.any_architecture().require_backend();
  } catch (const KeyError& error) {
    throw locate(error, plan.config.resolved);
  }
}

EnvRequest env_request(const Config& config, std::size_t num_envs, EnvPurpose purpose,
                       std::optional<std::size_t> worker) {
  const Seed seed = Seed(static_cast<std::uint64_t>(config.run.seed)) / "construction";
  EnvRequest request{num_envs, config.sync->timeout, worker ? seed / *worker : seed, purpose};
  if (request.is_evaluation()) {
    request.time_limit = config.eval.max_steps;
  } else {
    request.needs_state = config.agents && config.agents->central_critic;
    request.needs_teachers = config.algorithm->imitates_teacher();
    request.needs_goals = config.algorithm->relabels_goals();
    request.info_keys = config.algorithm->auxiliary.info_keys();
  }
  return request;
}

std::unique_ptr<Environment> create_environment(const EnvOptions& env,
                                                const EnvRequest& request) try {
  return env.create(request);
} catch (const Failure& failure) {
  throw Failure(fmt::format("{} failed to start: {}", env.id, failure.what()));
}

std::vector<std::vector<std::size_t>> seat_policies(const Config& config, const RunSpaces& trained,
                                                    const Agents& agents, const std::string& key) {
  if (is_multi_agent(agents) == trained.front().agents.empty())
    throw KeyError(key, fmt::format("only one of '{}' and the policy has several agents", key));
  const RunSpaces present = assign_policies(config.agents, agents);
  if (!std::ranges::equal(trained, present, {}, &PolicySpaces::name, &PolicySpaces::name))
    throw KeyError("agents.policies", "'agents.policies' names other policies than were trained");
  std::vector<std::vector<std::size_t>> positions;
  for (std::size_t policy = 0; policy < trained.size(); ++policy) {
    require_same_shapes(trained[policy].spaces.for_acting(), present[policy].spaces.for_acting(),
                        key);
    positions.push_back(positions_of(present[policy], agents));
  }
  return positions;
}

void require_two_players(const EnvOptions& env, std::size_t players, const std::string& key) {
  if (players == 2) return;
  throw KeyError(
      key, fmt::format("'{}' is for games of two players, and {} has {}", key, env.id, players));
}

void require_same_shapes(const Spaces& trained, const Spaces& env, const std::string& key) {
  if (trained.is_compatible_with(env)) return;
  throw KeyError(key, fmt::format("'{}' has {}, but the policy is for {}", key, describe(env),
                                  describe(trained)));
}

}  // namespace rltrain
