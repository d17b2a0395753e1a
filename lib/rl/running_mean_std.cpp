#include "rl/running_mean_std.hpp"

#include <algorithm>

namespace rltrain {

void RunningMeanStd::accumulate(std::span<const float> row, std::span<double> increment) const {
  increment[0] += 1;
  for (std::size_t i = 0; i < width(); ++i) {
    const double deviation = row[i] - mean[i];
    increment[1 + i] += deviation;
    increment[1 + width() + i] += deviation * deviation;
  }
}

// The pairwise update of Chan, Golub and LeVeque (1979).
void RunningMeanStd::merge(std::span<const double> increment, const RunningMeanStd& centre) {
  const double added = increment[0];
  if (added == 0) return;
  const double share = added / (count + added);
  for (std::size_t i = 0; i < width(); ++i) {
    const double offset = increment[1 + i] / added;
    const double spread = std::max(increment[1 + width() + i] / added - offset * offset, 0.0);
    const double gap = centre.mean[i] + offset - mean[i];
    variance[i] = (1 - share) * variance[i] + share * spread + share * (1 - share) * gap * gap;
    mean[i] += share * gap;
  }
  count += added;
}

void RunningMeanStd::persist(const Archive& archive) {
  if (width() == 0) return;
  archive.scalar("count", count);
  archive.array("mean", mean);
  archive.array("variance", variance);
}

void Normalizers::merge(std::span<const double> increment, const Normalizers& centre) {
  observations.merge(increment, centre.observations);
  returns.merge(increment.subspan(observations.increment_size()), centre.returns);
}

void Normalizers::persist(const Archive& archive) {
  observations.persist(archive.within("observation"));
  returns.persist(archive.within("return"));
}

}  // namespace rltrain
