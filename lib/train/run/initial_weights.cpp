#include "train/run/initial_weights.hpp"

#include <fmt/format.h>

#include "config/key_error.hpp"
#include "train/eval/best.hpp"
#include "train/setup/dataset.hpp"

namespace rltrain {
namespace {

void load_parameters(const Archive& saved, const PolicyPlan& policy, PolicyWeights& weights,
                     Log& log) {
  Names missing;
  for (const Parameter& parameter : policy.architecture.layout().parameters()) {
    if (saved.contains(parameter.name)) {
      persist_parameter(saved, parameter, weights.parameters);
    } else {
      missing.push_back(parameter.name);
    }
  }
  if (missing.size() == policy.architecture.layout().parameters().size()) {
    throw Failure("it has no parameter of this network's names");
  }
  if (!missing.empty())
    log.warn(fmt::format("run.init_from lacks {}, which start afresh", join(missing)));
}

void load_normalizer(const Archive& saved, RunningMeanStd& normalizer, std::string_view key,
                     Log& log) {
  const bool is_wanted = normalizer.width() > 0;
  if (saved.contains("count") != is_wanted) {
    log.warn(
        fmt::format("run.init_from was trained with {} = {}, unlike this run", key, !is_wanted));
  } else {
    normalizer.persist(saved);
  }
}

/// Parameters of the right names and shapes may still stand for another policy.
void warn_of_other_squashing(const Plan& saved, const Plan& plan, Log& log) {
  const bool squashed = saved.config.algorithm->capabilities().squashes_actions;
  if (squashed != plan.config.algorithm->capabilities().squashes_actions) {
    log.warn(fmt::format("run.init_from acted {} tanh, unlike this run{}",
                         squashed ? "through" : "without",
                         saved.config.algorithm->capabilities().needs_data
                             ? "; clone again with the other algorithm.squash"
                             : ""));
  }
}

void warn_of_other_activations(const Graph& before, const Graph& after, Log& log) {
  for (const Layer& layer : after.layers) {
    const std::optional<std::size_t> same = before.find(layer.name);
    if (!same || before.layers[*same].activation == layer.activation) continue;
    const auto name_of = [](const Layer& own) {
      return activation_names()[static_cast<std::size_t>(own.activation)];
    };
    return log.warn(fmt::format("in run.init_from, layer '{}' has the activation {}, not {}",
                                layer.name, name_of(before.layers[*same]), name_of(layer)));
  }
}

/// A checkpoint's only policy is the start of every one. Of several, each goes by its name. Null if
/// none has that.
const PolicyPlan* counterpart(const PolicyPlan& policy, const Plan& saved) {
  if (saved.policies.size() == 1) return &saved.policy();
  const auto found = std::ranges::find(saved.policies, policy.name, &PolicyPlan::name);
  return found != saved.policies.end() ? &*found : nullptr;
}

void load_policy(const Checkpoint& checkpoint, const PolicyPlan& source, const PolicyPlan& policy,
                 PolicyWeights& weights, Log& log) {
  if (const auto difference = describe_difference(source.spaces, policy.spaces))
    log.warn("run.init_from was trained on other spaces: " + *difference);
  const Archive saved = source.within(Archive::loading_from(checkpoint.tensors));
  load_parameters(saved.within(parameter_scope), policy, weights, log);
  warn_of_other_activations(source.architecture.graph(), policy.architecture.graph(), log);
  const Archive normalizer = saved.within(normalizer_scope);
  load_normalizer(normalizer.within("observation"), weights.normalizers.observations,
                  "env.normalize_observations", log);
  load_normalizer(normalizer.within("return"), weights.normalizers.returns, "env.normalize_rewards",
                  log);
}

void load_initial_weights(const Plan& plan, Weights& weights, Log& log) {
  try {
    const Path path = checkpoint_at(*plan.config.run.init_from, log);
    const Checkpoint checkpoint = read_sound_checkpoint(path);
    const Plan saved = plan_of(checkpoint, path, Value::table());
    weights.trained_on.merge(checkpoint.trained_on);
    Names fresh, offered;
    for (std::size_t i = 0; i < plan.policies.size(); ++i) {
      const PolicyPlan& policy = plan.policies[i];
      const PolicyPlan* source = counterpart(policy, saved);
      if (source != nullptr) {
        load_policy(checkpoint, *source, policy, weights.policies[i], log);
      } else {
        fresh.push_back(policy.name);
      }
    }
    for (const PolicyPlan& policy : saved.policies) offered.push_back(policy.name);
    if (fresh.size() == plan.policies.size())
      throw Failure(fmt::format("it has the policies {}, and agents.policies names none of them",
                                join(offered)));
    for (const std::string& name : fresh)
      log.warn(fmt::format("run.init_from has no policy '{}', so that starts afresh", name));
    warn_of_other_squashing(saved, plan, log);
  } catch (const std::runtime_error& error) {
    throw locate(KeyError("run.init_from",
                          fmt::format("cannot start from 'run.init_from': {}", error.what())),
                 plan.config.resolved);
  }
}

}  // namespace

Weights initial_weights(const Plan& plan, Log& log) {
  const PreprocessOptions& preprocess = plan.config.env->preprocess;
  Weights weights{{}, plan.trained_on};
  for (const PolicyPlan& policy : plan.policies) {
    weights.policies.push_back(
        {policy.architecture.initial_parameters(policy.within(plan.seed()) / "parameters"),
         preprocess.normalizers(policy.spaces)});
  }
  if (plan.config.run.init_from) load_initial_weights(plan, weights, log);
  const bool keeps_loaded = plan.config.run.init_from && preprocess.freeze_normalizers;
  if (plan.data && (preprocess.normalize_observations || preprocess.normalize_rewards) &&
      !keeps_loaded)
    plan.data->update(weights.policies.front().normalizers, preprocess,
                      plan.config.algorithm->gamma);
  return weights;
}

}  // namespace rltrain
