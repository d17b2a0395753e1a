// Checks an environment's spaces, seeding and saving by playing random actions.
#pragma once

#include <vector>

#include "env/options.hpp"

namespace rltrain {

struct Finding {
  /// A warning is about something that is allowed, but seldom meant.
  enum class Verdict { ok, warning, failed };

  std::string topic;
  Verdict verdict;
  std::string detail;
};

struct EnvCheck {
  std::vector<Finding> findings;
  std::optional<double> steps_per_second;
  /// For "random" and any "teacher": the mean return and metrics of the episodes that ended.
  Value players = Value::table();

  bool has_passed() const;
};

struct EnvCheckRequest {
  Seed seed;
  double timeout;
  std::vector<InfoKey> info_keys{};
  /// The random rollout ends after `steps` or `seconds`, whichever comes first.
  std::size_t steps = 100'000;
  double seconds = 2;
};

/// Each of the environment's agents must belong to one of `policies`. Throws only if the
/// environment cannot be created.
EnvCheck check_env(const EnvOptions& env, const RunSpaces& policies,
                   const EnvCheckRequest& request);

}  // namespace rltrain
