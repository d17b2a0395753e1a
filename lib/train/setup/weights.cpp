#include "train/setup/weights.hpp"

#include <fmt/format.h>

#include "config/key_error.hpp"
#include "config/toml_writer.hpp"

namespace rltrain {
namespace {

void persist(const Archive& archive, const Plan& plan, Weights& weights) {
  for (const Parameter& parameter : plan.architecture.layout().parameters()) {
    persist_parameter(archive.within(parameter_scope), parameter, weights.parameters);
  }
  weights.normalizers.persist(archive.within(normalizer_scope));
}

}  // namespace

Plan plan_of(const Checkpoint& checkpoint, const Path& path, const Value& overrides) {
  return make_plan(resolve_config({saved_layer(checkpoint.config, path.string()), overrides}),
                   checkpoint.spaces);
}

Weights load_weights(const Plan& plan, const Checkpoint& checkpoint) {
  // A checkpoint's config may describe any size; only what the file really holds is allocated.
  std::size_t stored_floats = 0;
  for (const auto& [name, tensor] : checkpoint.tensors)
    stored_floats += tensor.bytes.size() / sizeof(float);
  if (plan.architecture.layout().count() > stored_floats) {
    throw Failure("the checkpoint holds fewer parameters than this network has");
  }
  Weights weights{Floats(plan.architecture.layout().size()),
                  plan.config.env->preprocess.normalizers(plan.spaces), checkpoint.trained_on};
  persist(Archive::loading_from(checkpoint.tensors), plan, weights);
  return weights;
}

Checkpoint save_weights(const Plan& plan, Weights weights, std::int64_t step) {
  if (!is_finite(weights.parameters)) {
    throw Failure("a parameter is not finite: training has diverged; try a lower optimizer.lr");
  }
  Checkpoint checkpoint{
      step, to_toml(plan.config.resolved), plan.spaces, {}, {}, weights.trained_on};
  persist(Archive::saving_to(checkpoint.tensors), plan, weights);
  return checkpoint;
}

}  // namespace rltrain
