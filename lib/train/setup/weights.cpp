#include "train/setup/weights.hpp"

#include <fmt/format.h>

#include "base/bytes.hpp"
#include "base/checksum.hpp"
#include "config/key_error.hpp"
#include "config/toml_writer.hpp"
#include "net/inputs.hpp"

namespace rltrain {

PolicyWeights PolicyWeights::blank(const Plan& plan, const PolicyPlan& policy) {
  PolicyWeights weights{Floats(policy.architecture.layout().size()),
                        plan.config.env->preprocess.normalizers(policy.spaces)};
  weights.normalizers.ties = column_ties(policy.architecture.graph(), policy.spaces);
  return weights;
}

void PolicyWeights::persist(const Archive& archive, const PolicyPlan& policy) {
  for (const Parameter& parameter : policy.architecture.layout().parameters())
    persist_parameter(archive.within(parameter_scope), parameter, parameters);
  normalizers.persist(archive.within(normalizer_scope));
  persist_value_limits(archive);
}

void PolicyWeights::persist_value_limits(const Archive& archive) {
  if (archive.is_loading() && archive.contains("value_limits.low")) value_limits.emplace();
  if (!value_limits) return;
  archive.scalar("value_limits.low", value_limits->low);
  archive.scalar("value_limits.high", value_limits->high);
}

Preprocessor PolicyWeights::preprocessor(const Plan& plan) const {
  Preprocessor preprocessor(plan.config.env->preprocess);
  preprocessor.set_normalizers(normalizers);
  return preprocessor;
}

std::string Weights::checksum() const {
  std::string bytes;
  for (const PolicyWeights& weights : policies) pack_all(bytes, std::span(weights.parameters));
  return fmt::format("{:08x}", crc32c(bytes));
}

Plan plan_of(const Checkpoint& checkpoint, const Path& path, const Value& overrides,
             bool is_trusted) {
  Config config = resolve_config({saved_layer(checkpoint.config, path.string()), overrides});
  config.network.may_run_code = is_trusted;
  return make_plan(std::move(config), checkpoint.spaces);
}

Weights load_weights(const Plan& plan, const Checkpoint& checkpoint) {
  // A checkpoint's config may describe any size; only what the file really holds is allocated.
  std::size_t stored_floats = 0;
  for (const auto& [name, tensor] : checkpoint.tensors)
    stored_floats += tensor.bytes.size() / sizeof(float);
  if (plan.parameter_count() > stored_floats) {
    throw Failure("the checkpoint holds fewer parameters than this network has");
  }
  Weights weights{{}, checkpoint.trained_on};
  for (const PolicyPlan& policy : plan.policies) {
    weights.policies.emplace_back(PolicyWeights::blank(plan, policy))
        .persist(policy.within(Archive::loading_from(checkpoint.tensors)), policy);
  }
  return weights;
}

Checkpoint save_weights(const Plan& plan, Weights weights, std::int64_t step) {
  Checkpoint checkpoint{
      step, to_toml(plan.config.resolved), plan.spaces(), {}, {}, weights.trained_on};
  for (std::size_t i = 0; i < plan.policies.size(); ++i) {
    if (!is_finite(weights.policies[i].parameters))
      throw Failure("a parameter is not finite: training has diverged; try a lower optimizer.lr");
    const PolicyPlan& policy = plan.policies[i];
    weights.policies[i].persist(policy.within(Archive::saving_to(checkpoint.tensors)), policy);
  }
  return checkpoint;
}

}  // namespace rltrain
