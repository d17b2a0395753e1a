#include "rl/running_mean_std.hpp"

#include <algorithm>

#include "simd/kernels.hpp"

namespace rltrain {

void RunningMeanStd::accumulate(ConstMatrix rows, std::span<double> increment) const {
  increment[0] += static_cast<double>(rows.rows);
  simd::kernels().add_deviations(rows, mean, increment.data() + 1, increment.data() + 1 + width());
}

// The pairwise update of Chan, Golub and LeVeque (1979).
void RunningMeanStd::merge(std::span<const double> increment, const RunningMeanStd& reference) {
  const double batch_count = increment[0];
  if (batch_count == 0) return;
  const double weight = batch_count / (count + batch_count);
  for (std::size_t i = 0; i < width(); ++i) {
    const double offset = increment[1 + i] / batch_count;
    const double batch_variance =
        std::max(increment[1 + width() + i] / batch_count - offset * offset, 0.0);
    const double delta = reference.mean[i] + offset - mean[i];
    variance[i] = (1 - weight) * variance[i] + weight * batch_variance +
                  weight * (1 - weight) * delta * delta;
    mean[i] += weight * delta;
  }
  count += batch_count;
}

void RunningMeanStd::apply(const ColumnTies& ties) {
  if (width() == 0) return;
  for (const auto& [columns, item_width] : ties.sets) {
    const double share = static_cast<double>(item_width) / static_cast<double>(columns.size);
    for (std::size_t first = columns.offset; first < columns.offset + item_width; ++first) {
      double pooled_mean = 0, pooled_variance = 0;
      for (std::size_t i = first; i < columns.end(); i += item_width)
        pooled_mean += share * mean[i];
      for (std::size_t i = first; i < columns.end(); i += item_width)
        pooled_variance +=
            share * (variance[i] + (mean[i] - pooled_mean) * (mean[i] - pooled_mean));
      for (std::size_t i = first; i < columns.end(); i += item_width) {
        mean[i] = pooled_mean;
        variance[i] = pooled_variance;
      }
    }
  }
  for (const Range columns : ties.masks) {
    std::ranges::fill(columns.of(mean), 0);
    std::ranges::fill(columns.of(variance), 1);
  }
}

void RunningMeanStd::persist(const Archive& archive) {
  if (width() == 0) return;
  archive.scalar("count", count);
  archive.array("mean", mean);
  archive.array("variance", variance);
}

void Normalizers::merge(std::span<const double> increment, const Normalizers& reference) {
  observations.merge(increment, reference.observations);
  if (increment[0] > 0) observations.apply(ties);
  returns.merge(increment.subspan(observations.increment_size()), reference.returns);
  if (return_bound)
    return_bound = std::max(*return_bound, reference.return_bound.value_or(0) + increment.back());
}

void Normalizers::persist(const Archive& archive) {
  observations.persist(archive.within("observation"));
  returns.persist(archive.within("return"));
  if (return_bound) archive.scalar("return_bound", *return_bound);
}

}  // namespace rltrain
