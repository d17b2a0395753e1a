// Trials that are proposed from earlier results. Each is recorded in its directory before it runs,
// so a resumed sweep has the same trials, even if those results have been lost or changed.
#pragma once

#include "sweep/ranking.hpp"

namespace rltrain {

/// Null for a method that knows all its trials from the start. `design` must outlive the result.
/// Throws UsageError if the method needs something that is not installed.
std::unique_ptr<Proposer> make_proposer(const SweepDesign& design);

std::unique_ptr<Proposer> make_tpe(const SweepDesign& design);
std::unique_ptr<Proposer> make_pbt(const SweepDesign& design);

void write_proposal(const TrialSpec& trial, const SweepDirectory& directory);
/// Writes each missing or damaged record again from its copy in `summary`, the content of
/// sweep.json.
void restore_proposals(const SweepDesign& design, const Value& summary,
                       const SweepDirectory& directory, Log& log);
/// The proposals in `directory` that `design` lacks, in order. A damaged record is skipped.
std::vector<TrialSpec> read_new_proposals(const SweepDesign& design,
                                          const SweepDirectory& directory);

}  // namespace rltrain
