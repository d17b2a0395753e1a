#include "train/run/initial_weights.hpp"

#include <fmt/format.h>

#include "config/key_error.hpp"
#include "train/eval/best.hpp"
#include "train/run/inheritance.hpp"
#include "train/setup/dataset.hpp"
#include "train/setup/plain_weights.hpp"

namespace rltrain {
namespace {

void load_parameters(const Archive& saved, const PolicyPlan& policy, PolicyWeights& weights,
                     Log& log) {
  Names missing;
  for (const Parameter& parameter : policy.architecture.layout().parameters()) {
    if (saved.contains(parameter.name)) {
      persist_parameter(saved, parameter, weights.parameters);
      if (!is_finite(parameter.range.of(weights.parameters)))
        throw Failure(fmt::format("the tensor '{}' is not finite", parameter.name));
    } else {
      missing.push_back(parameter.name);
    }
  }
  if (missing.size() == policy.architecture.layout().parameters().size()) {
    throw Failure("it has no parameter of this network's names, which are " + abridge(missing));
  }
  if (!missing.empty())
    log.warn(fmt::format("run.init_from lacks {}, which start afresh", abridge(missing)));
}

/// Reward normalisation may differ: only the critic depends on it, and the critic keeps learning.
void load_normalizers(const Archive& saved, Normalizers& normalizers, Log& log) {
  normalizers.observations.persist(saved.within("observation"));
  if (normalizers.return_bound && saved.contains("return_bound"))
    saved.scalar("return_bound", *normalizers.return_bound);
  const bool is_wanted = normalizers.returns.width() > 0;
  if (saved.contains("return.count") == is_wanted)
    return normalizers.returns.persist(saved.within("return"));
  log.warn(fmt::format(
      "run.init_from was trained with env.normalize_rewards = {}, so its critic must adapt",
      !is_wanted));
}

void load_policy(const Checkpoint& checkpoint, const PolicyPlan& source, const PolicyPlan& policy,
                 PolicyWeights& weights, Log& log) {
  if (const auto difference = describe_difference(source.spaces, policy.spaces))
    log.warn("run.init_from was trained on other spaces: " + *difference);
  if (const auto difference = describe_relabelling(source.spaces, policy.spaces))
    log.warn("run.init_from was trained on other numbers: " + *difference);
  const Archive saved = source.within(Archive::loading_from(checkpoint.tensors));
  load_parameters(saved.within(parameter_scope), policy, weights, log);
  load_normalizers(saved.within(normalizer_scope), weights.normalizers, log);
  weights.persist_value_limits(saved);
}

/// A plain file has no config, so what it lacks or has in excess is all that can be checked.
void load_plain_policy(const Tensors& file, const PolicyPlan& policy, PolicyWeights& weights,
                       Log& log) {
  const Archive saved = Archive::loading_from(file);
  load_parameters(saved.within(parameter_scope), policy, weights, log);
  Names unused;
  const std::string prefix = fmt::format("{}.", parameter_scope);
  for (const auto& [name, tensor] : file) {
    if (name.starts_with(prefix) &&
        policy.architecture.layout().find(name.substr(prefix.size())) == nullptr)
      unused.push_back(name.substr(prefix.size()));
  }
  if (!unused.empty()) log.warn("this network has no use for run.init_from's " + abridge(unused));

  const Archive normalizers = saved.within(normalizer_scope);
  const bool normalizes = weights.normalizers.observations.width() > 0;
  if (normalizers.contains("observation.mean")) {
    if (!normalizes) throw Failure("it has a normaliser, so it needs env.normalize_observations");
    weights.normalizers.observations.persist(normalizers.within("observation"));
  } else if (normalizes) {
    log.warn("run.init_from has no normaliser, but this run normalises its observations");
  }
  if (normalizers.contains("return.count"))
    weights.normalizers.returns.persist(normalizers.within("return"));
  if (weights.normalizers.return_bound && normalizers.contains("return_bound"))
    normalizers.scalar("return_bound", *weights.normalizers.return_bound);
}

void load_initial_weights(const Plan& plan, Weights& weights, Log& log) {
  try {
    const Path path = checkpoint_at(*plan.config.run.init_from, log);
    if (const std::optional<Tensors> file = read_plain_weights(path)) {
      for (std::size_t i = 0; i < plan.policies.size(); ++i)
        load_plain_policy(*file, plan.policies[i], weights.policies[i], log);
      return;
    }
    if (path.extension() == ".pt" || path.extension() == ".pth")
      throw Failure("PyTorch's pickles are not read: save it with safetensors.torch.save_file");
    const Checkpoint checkpoint = read_sound_checkpoint(path);
    const Plan saved = plan_of(checkpoint, path, Value::table());
    require_same_meaning(saved, plan);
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
    weights.policies.emplace_back(PolicyWeights::blank(plan, policy)).parameters =
        policy.architecture.initial_parameters(policy.within(plan.seed()) / "parameters");
  }
  if (plan.config.run.init_from) load_initial_weights(plan, weights, log);
  const bool keeps_loaded = plan.config.run.init_from && preprocess.freeze_normalizers;
  const bool normalizes = preprocess.normalize_observations || preprocess.normalize_rewards;
  if (!preprocess.fits_support && (keeps_loaded || !normalizes)) return weights;
  for (std::size_t i = 0; i < plan.policies.size(); ++i) {
    if (!plan.policies[i].data) continue;
    Normalizers& normalizers = weights.policies[i].normalizers;
    const RunningMeanStd loaded = normalizers.observations;
    plan.policies[i].data->update(normalizers, preprocess, plan.config.algorithm->gamma);
    if (keeps_loaded) normalizers.observations = loaded;
  }
  return weights;
}

}  // namespace rltrain
