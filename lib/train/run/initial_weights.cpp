#include "train/run/initial_weights.hpp"

#include <fmt/format.h>

#include "config/key_error.hpp"
#include "train/eval/best.hpp"
#include "train/setup/dataset.hpp"

namespace rltrain {
namespace {

void load_parameters(const Archive& saved, const Plan& plan, Weights& weights, Log& log) {
  Names missing;
  for (const Parameter& parameter : plan.architecture.layout().parameters()) {
    if (saved.contains(parameter.name)) {
      persist_parameter(saved, parameter, weights.parameters);
    } else {
      missing.push_back(parameter.name);
    }
  }
  if (missing.size() == plan.architecture.layout().parameters().size()) {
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
void warn_of_other_policy(const Plan& saved, const Plan& plan, Log& log) {
  const bool squashed = saved.config.algorithm->capabilities().squashes_actions;
  if (squashed != plan.config.algorithm->capabilities().squashes_actions) {
    log.warn(fmt::format("run.init_from acted {} tanh, unlike this run{}",
                         squashed ? "through" : "without",
                         saved.config.algorithm->capabilities().needs_data
                             ? "; clone again with the other algorithm.squash"
                             : ""));
  }
  const Graph& before = saved.architecture.graph();
  for (const Layer& layer : plan.architecture.graph().layers) {
    const std::optional<std::size_t> same = before.find(layer.name);
    if (!same || before.layers[*same].activation == layer.activation) continue;
    const auto name_of = [](const Layer& own) {
      return activation_names()[static_cast<std::size_t>(own.activation)];
    };
    return log.warn(fmt::format("in run.init_from, layer '{}' has the activation {}, not {}",
                                layer.name, name_of(before.layers[*same]), name_of(layer)));
  }
}

void load_initial_weights(const Plan& plan, Weights& weights, Log& log) {
  try {
    const Path path = checkpoint_at(*plan.config.run.init_from, log);
    const Checkpoint checkpoint = read_sound_checkpoint(path);
    weights.trained_on.merge(checkpoint.trained_on);
    if (const auto difference = describe_difference(checkpoint.spaces, plan.spaces))
      log.warn("run.init_from was trained on other spaces: " + *difference);
    const Archive saved = Archive::loading_from(checkpoint.tensors);
    load_parameters(saved.within(parameter_scope), plan, weights, log);
    warn_of_other_policy(plan_of(checkpoint, path, Value::table()), plan, log);
    const Archive normalizer = saved.within(normalizer_scope);
    load_normalizer(normalizer.within("observation"), weights.normalizers.observations,
                    "env.normalize_observations", log);
    load_normalizer(normalizer.within("return"), weights.normalizers.returns,
                    "env.normalize_rewards", log);
  } catch (const std::runtime_error& error) {
    throw locate(KeyError("run.init_from",
                          fmt::format("cannot start from 'run.init_from': {}", error.what())),
                 plan.config.resolved);
  }
}

}  // namespace

Weights initial_weights(const Plan& plan, Log& log) {
  const PreprocessOptions& preprocess = plan.config.env->preprocess;
  Weights weights{plan.architecture.initial_parameters(plan.seed() / "parameters"),
                  preprocess.normalizers(plan.spaces), plan.trained_on};
  if (plan.config.run.init_from) load_initial_weights(plan, weights, log);
  const bool keeps_loaded = plan.config.run.init_from && preprocess.freeze_normalizers;
  if (plan.data && (preprocess.normalize_observations || preprocess.normalize_rewards) &&
      !keeps_loaded)
    plan.data->update(weights.normalizers, preprocess, plan.config.algorithm->gamma);
  return weights;
}

}  // namespace rltrain
