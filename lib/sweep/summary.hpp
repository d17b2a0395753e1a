// sweep.json, trials.csv and best.toml.
#pragma once

#include "sweep/ranking.hpp"

namespace rltrain {

/// The content of sweep.json.
Value summarize_sweep(const SweepDesign& design, const Ranking& ranking,
                      const SweepDirectory& directory);

/// Writes sweep.json, trials.csv and the winners' configs. The caller holds the directory's lock.
void write_summary(const SweepDesign& design, const Value& summary,
                   const SweepDirectory& directory);

/// A warning for trials.csv and for each winner's config, if it is missing or cut short.
Names lost_summary_files(const SweepDesign& design, const Value& summary,
                         const SweepDirectory& directory);

}  // namespace rltrain
