#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

namespace rltrain::testing {

/// A categorical critic's output, written out as in Bellemare, Dabney and Munos (2017).
struct C51 {
  static constexpr double v_min = -5, v_max = 5;

  explicit C51(std::span<const float> logits) {
    double total = 0;
    for (const float logit : logits) total += p.emplace_back(std::exp(double{logit}));
    for (double& probability : p) probability /= total;
  }

  double delta_z() const { return (v_max - v_min) / static_cast<double>(p.size() - 1); }
  double z(std::size_t i) const { return v_min + static_cast<double>(i) * delta_z(); }

  double mean() const {
    double sum = 0;
    for (std::size_t i = 0; i < p.size(); ++i) sum += z(i) * p[i];
    return sum;
  }

  /// The paper's equation 7. At a termination, gamma is 0.
  std::vector<double> projected(double reward, double gamma) const {
    std::vector<double> m(p.size());
    for (std::size_t i = 0; i < p.size(); ++i) {
      for (std::size_t j = 0; j < p.size(); ++j) {
        const double tz = std::clamp(reward + gamma * z(j), v_min, v_max);
        m[i] += std::clamp(1 - std::abs(tz - z(i)) / delta_z(), 0.0, 1.0) * p[j];
      }
    }
    return m;
  }

  double cross_entropy(const std::vector<double>& m) const {
    double loss = 0;
    for (std::size_t i = 0; i < p.size(); ++i) loss -= m[i] * std::log(p[i]);
    return loss;
  }

  std::vector<double> p;
};

}  // namespace rltrain::testing
