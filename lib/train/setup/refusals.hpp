// The combinations of settings that are refused, each with its reason. The reference's table is
// made from these rows.
#pragma once

#include "train/setup/config.hpp"

namespace rltrain {

struct PolicyPlan;

/// What is known of a run. A row that needs a member which is still null or empty does not apply.
struct RunFacts {
  const Config& config;
  /// The training environment's.
  const Agents* agents = nullptr;
  const PolicyPlan* policy = nullptr;
  /// An environment in which a beam search is about to run.
  const Environment* searched = nullptr;
  /// Whether the plan is for training, and whether that is a new run's.
  bool trains = false, is_new = false;
  std::size_t ranks = 1;
};

/// Reads as "`setting` cannot be used with `conflict`: `reason`".
struct Refusal {
  const char* key;  // Where the error points.
  const char* setting;
  const char* conflict;
  const char* reason;
  const char* remedy;
  bool (*applies)(const RunFacts&);
};

std::span<const Refusal> refusals();

/// Throws KeyError for the first row that applies.
void require_supported(const RunFacts& facts);

/// Throws KeyError unless a beam search can run in `environment`.
inline void require_searchable(const Config& config, const Environment& environment) {
  require_supported({.config = config, .searched = &environment});
}

}  // namespace rltrain
