#pragma once

#include "sweep/ranking.hpp"

namespace rltrain {

/// Ranks a finished sweep's variants and settings over all its tasks, by their normalised search
/// scores, as `rank_across_tasks` does. Null unless there are several tasks and something to rank.
Value rank_settings_across_tasks(const SweepDesign& design, const Ranking& ranking);

}  // namespace rltrain
