#include "train/run/initial_weights.hpp"

#include <fmt/format.h>

#include "config/key_error.hpp"
#include "train/eval/best.hpp"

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

}  // namespace

Weights initial_weights(const Plan& plan, Log& log) {
  Weights weights{plan.architecture.initial_parameters(plan.seed() / "parameters"),
                  plan.config.env->preprocess.normalizers(plan.spaces), plan.trained_on};
  const std::optional<Path>& source = plan.config.run.init_from;
  if (!source) return weights;
  try {
    const Checkpoint checkpoint = read_sound_checkpoint(checkpoint_at(*source, log));
    weights.trained_on.merge(checkpoint.trained_on);
    if (const auto difference = describe_difference(checkpoint.spaces, plan.spaces))
      log.warn("run.init_from was trained on other spaces: " + *difference);
    const Archive saved = Archive::loading_from(checkpoint.tensors);
    load_parameters(saved.within(parameter_scope), plan, weights, log);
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
  return weights;
}

}  // namespace rltrain
