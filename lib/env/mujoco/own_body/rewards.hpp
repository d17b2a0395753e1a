#pragma once

#include "env/mujoco/own_body/selection.hpp"
#include "env/mujoco/own_body/terms.hpp"

namespace rltrain {

/// Computes a step's reward from its terms, and keeps each term's statistics for the episode.
class Rewards {
 public:
  struct Episode {
    std::vector<double> totals;  // For each term.
    /// For each term that tracks a command: the distance from it, summed over the steps.
    std::vector<double> errors;
  };

  /// `seconds` is the length of a step. Throws KeyError.
  Rewards(const Named<RewardTerm>& terms, double seconds, Catalog& catalog);

  /// Starts an episode from the current values, and returns the statistics of the one before.
  Episode start_episode();
  double earn(bool is_healthy);

  void save(std::string& state) const;
  void load(std::string_view& state);

 private:
  struct Inputs {
    std::vector<std::span<double>> values;  // `of`, or each entry of `air_time`.
    std::span<const double> target{};
    /// For each number: a rate's previous value, or the seconds that a foot has been in the air.
    std::vector<double> memory{};
  };

  static Inputs find_inputs(const RewardTerm& term, const std::string& option, Catalog& catalog);
  struct Measure {
    double norm, squared_distance;
  };
  /// The norm of x - target, where x is the term's numbers or their rate of change.
  Measure measure(const RewardTerm& term, Inputs& inputs) const;
  /// The sum of flight time - target, over the feet that have just landed.
  double landings(const RewardTerm& term, Inputs& inputs) const;

  const Named<RewardTerm>& terms_;
  double seconds_;
  std::vector<Inputs> inputs_;
  Episode episode_;
};

}  // namespace rltrain
