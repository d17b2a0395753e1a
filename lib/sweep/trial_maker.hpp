#pragma once

#include <map>

#include "sweep/design.hpp"
#include "train/setup/plan.hpp"

namespace rltrain {

/// Resolves and checks the config of each of a sweep's trials.
class TrialMaker {
 public:
  /// A trial's config is `layers`, then its variant, then its parameters, then `overrides`. If
  /// `directory` holds trials already, their start settings are kept.
  TrialMaker(Layers layers, Value overrides, SweepDirectory directory);

  /// Adds the trial to `design`, with an `error` if it could not run.
  SweepTrial& add(SweepDesign& design, const TrialSpec& spec);
  /// Whether a schedule is allowed in place of the trial's value of `key`.
  bool takes_schedule(const SweepDesign& design, const SweepTrial& trial,
                      const std::string& key) const;

 private:
  Layers layers_of(const SweepDesign& design, const SweepTrial& trial) const;
  Plan plan_for(SweepDesign& design, const std::string& name, Config config);
  void fill_in(SweepDesign& design, SweepTrial& trial, const Plan& plan) const;

  Layers layers_;
  Value overrides_;
  SweepDirectory directory_;
  /// Keyed by fresh start settings: the config of a trial that the directory already holds.
  std::map<std::string, std::optional<Config>> siblings_;
  std::map<std::string, std::optional<RunSpaces>> probed_spaces_;
  double memory_;
};

}  // namespace rltrain
