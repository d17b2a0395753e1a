#include "train/collect/offline_source.hpp"

namespace rltrain {

OfflineSource::OfflineSource(const Plan& plan, std::size_t worker)
    : empty_(plan.policies.front().spaces, 1), updates_(*plan.config.algorithm->most_updates({})) {
  const Config& config = plan.config;
  // Workers in lock-step share each update, so only one counts it.
  if (config.sync->is_lock_step() && worker > 0) updates_ = 0;
  if (config.algorithm->relabels_goals())
    environment_ =
        create_environment(*config.env, env_request(config, 1, EnvPurpose::inspection, worker));
}

}  // namespace rltrain
