#include "train/setup/weights.hpp"

#include <fmt/format.h>

#include "config/key_error.hpp"
#include "config/toml_writer.hpp"
#include "train/eval/best.hpp"

namespace rltrain {
namespace {

constexpr std::string_view parameter_scope = "params";
constexpr std::string_view normalizer_scope = "normalizer";

void persist(const Archive& archive, const Plan& plan, Weights& weights) {
  for (const Parameter& parameter : plan.architecture.layout().parameters()) {
    persist_parameter(archive.within(parameter_scope), parameter, weights.parameters);
  }
  weights.normalizers.persist(archive.within(normalizer_scope));
}

Normalizers fresh_normalizers(const Plan& plan) {
  return plan.config.env->preprocess.normalizers(plan.spaces);
}

void adopt_parameters(const Archive& saved, const Plan& plan, Weights& weights, Log& log) {
  Names fresh;
  for (const Parameter& parameter : plan.architecture.layout().parameters()) {
    if (saved.contains(parameter.name)) {
      persist_parameter(saved, parameter, weights.parameters);
    } else {
      fresh.push_back(parameter.name);
    }
  }
  if (fresh.size() == plan.architecture.layout().parameters().size()) {
    throw Failure("it has no parameter of this network's names");
  }
  if (!fresh.empty())
    log.warn(fmt::format("run.init_from lacks {}, which start afresh", join(fresh)));
}

void adopt_normalizer(const Archive& saved, RunningMeanStd& moments, std::string_view key,
                      Log& log) {
  const bool is_wanted = moments.width() > 0;
  if (saved.contains("count") != is_wanted) {
    log.warn(
        fmt::format("run.init_from was trained with {} = {}, unlike this run", key, !is_wanted));
  } else {
    moments.persist(saved);
  }
}

}  // namespace

Weights initial_weights(const Plan& plan, Log& log) {
  Weights weights{plan.architecture.initial_parameters(plan.seed() / "parameters"),
                  fresh_normalizers(plan), plan.explored};
  const std::optional<Path>& source = plan.config.run.init_from;
  if (!source) return weights;
  try {
    const Checkpoint checkpoint = read_checkpoint(checkpoint_at(*source, log));
    weights.explored.insert(checkpoint.explored.begin(), checkpoint.explored.end());
    const Archive saved = Archive::loading_from(checkpoint.tensors);
    adopt_parameters(saved.within(parameter_scope), plan, weights, log);
    const Archive moments = saved.within(normalizer_scope);
    adopt_normalizer(moments.within("observation"), weights.normalizers.observations,
                     "env.normalize_observations", log);
    adopt_normalizer(moments.within("return"), weights.normalizers.returns, "env.normalize_rewards",
                     log);
  } catch (const std::runtime_error& error) {
    throw locate(KeyError("run.init_from",
                          fmt::format("cannot start from 'run.init_from': {}", error.what())),
                 plan.config.resolved);
  }
  return weights;
}

Plan plan_of(const Checkpoint& checkpoint, const Path& path, const Value& overrides) {
  return make_plan(resolve_config({saved_layer(checkpoint.config, path.string()), overrides}),
                   checkpoint.spaces);
}

Weights load_weights(const Plan& plan, const Checkpoint& checkpoint) {
  // A checkpoint's config may describe any size; only what the file really holds is allocated.
  std::size_t held = 0;
  for (const auto& [name, tensor] : checkpoint.tensors) held += tensor.bytes.size() / sizeof(float);
  if (plan.architecture.layout().count() > held) {
    throw Failure("the checkpoint holds fewer parameters than this network has");
  }
  Weights weights{Floats(plan.architecture.layout().size()), fresh_normalizers(plan),
                  checkpoint.explored};
  persist(Archive::loading_from(checkpoint.tensors), plan, weights);
  return weights;
}

Checkpoint save_weights(const Plan& plan, Weights weights, std::int64_t step) {
  if (!is_finite(weights.parameters)) {
    throw Failure("a parameter is not finite: training has diverged; try a lower optimizer.lr");
  }
  Checkpoint checkpoint{step, to_toml(plan.config.resolved), plan.spaces, {}, {}, weights.explored};
  persist(Archive::saving_to(checkpoint.tensors), plan, weights);
  return checkpoint;
}

}  // namespace rltrain
