#include <algorithm>
#include <cmath>

#include "rl/advantages.hpp"
#include "support/support.hpp"

namespace rltrain::testing {
namespace {

constexpr double discount = 0.9;

/// One trajectory of the paper: n steps, and the values of x_0 to x_n.
struct Episode {
  Floats rewards, values, log_ratios;
  DoneType done;

  std::size_t size() const { return rewards.size(); }
  double rho(std::size_t t) const { return std::min(1.0, std::exp(double{log_ratios[t]})); }

  /// Equation 1 of Espeholt et al. (2018), with the λ of their remark 2:
  ///     v_s = V(x_s) + Σ_t γ^(t - s) (Π_{i = s}^{t - 1} c_i) δ_t V.
  double target(std::size_t s, double lambda) const {
    double v = values[s];
    for (std::size_t t = s; t < size(); ++t) {
      double trace = 1;
      for (std::size_t i = s; i < t; ++i) trace *= lambda * rho(i);
      const double delta = rho(t) * (rewards[t] + discount * values[t + 1] - values[t]);
      v += std::pow(discount, t - s) * trace * delta;
    }
    return v;
  }
  /// The factor of ∇ log π in their section 4.2.
  double policy_gradient_weight(std::size_t s) const {
    return rho(s) * (rewards[s] + discount * target(s + 1, 1) - values[s]);
  }
};

std::vector<Episode> random_episodes(double lag) {
  Random random;
  std::vector<Episode> episodes;
  for (int i = 0; i < 40; ++i) {
    const std::size_t steps = 1 + random.below(8);
    episodes.push_back({normal_floats(steps, random), normal_floats(steps + 1, random),
                        normal_floats(steps, random, lag),
                        random.below(2) == 0 ? DoneType::terminated : DoneType::truncated});
    if (episodes.back().done == DoneType::terminated) episodes.back().values.back() = 0;
  }
  return episodes;
}

/// The advantages of all episodes, laid end to end.
Floats advantages_of(const std::vector<Episode>& episodes, double lambda, bool corrects = true) {
  Floats rewards, values, final_values, log_ratios;
  std::vector<DoneType> dones;
  for (const Episode& episode : episodes) {
    for (std::size_t t = 0; t < episode.size(); ++t) {
      rewards.push_back(episode.rewards[t]);
      values.push_back(episode.values[t]);
      dones.push_back(t + 1 == episode.size() ? episode.done : DoneType::none);
      if (corrects) log_ratios.push_back(episode.log_ratios[t]);
    }
    if (episode.done == DoneType::truncated) final_values.push_back(episode.values.back());
  }
  Floats advantages(rewards.size());
  estimate_advantages({rewards, values, dones, final_values, log_ratios}, {discount, lambda},
                      advantages);
  return advantages;
}

TEST_CASE("vtrace: targets and policy gradients are the paper's, across both kinds of ending") {
  const std::vector<Episode> episodes = random_episodes(0.7);
  for (const double lambda : {1.0, 0.8, 0.0}) {
    Floats corrections, weights;
    for (const Episode& episode : episodes) {
      for (std::size_t s = 0; s < episode.size(); ++s) {
        corrections.push_back(static_cast<float>(episode.target(s, lambda) - episode.values[s]));
        weights.push_back(static_cast<float>(episode.policy_gradient_weight(s)));
      }
    }
    check_close(advantages_of(episodes, lambda), corrections, 1e-5);
    if (lambda == 1) check_close(advantages_of(episodes, lambda), weights, 1e-5);
  }
}

TEST_CASE("vtrace: without lag it is GAE, and with lag it is not") {
  for (const double lambda : {1.0, 0.8}) {
    const std::vector<Episode> fresh = random_episodes(0), stale = random_episodes(0.7);
    CHECK(advantages_of(fresh, lambda) == advantages_of(fresh, lambda, false));
    CHECK(advantages_of(stale, lambda) != advantages_of(stale, lambda, false));
  }
}

}  // namespace
}  // namespace rltrain::testing
