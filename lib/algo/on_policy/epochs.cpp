#include "algo/on_policy/epochs.hpp"

#include <array>
#include <cmath>
#include <numeric>

namespace rltrain {

void EpochOptions::declare(Fields& fields) {
  fields.add("epochs", count, "Passes over each rollout").at_least(1);
  fields.add("minibatch", minibatch, "Maximum samples in an update, averaged over workers")
      .at_least(1);
}

std::optional<std::size_t> EpochOptions::most_updates(const RoundSize& round) const {
  if (!round.sequences) return std::nullopt;
  const std::size_t per_update = sequences_per_update(round.longest);
  return count * ((*round.sequences + per_update - 1) / per_update);
}

void Epochs::run(std::size_t sequences, std::size_t longest,
                 FunctionRef<bool(std::span<const std::size_t>)> update) {
  // The number of minibatches never exceeds the largest worker's number of sequences, so some
  // worker has samples in each.
  std::array totals{static_cast<double>(sequences),
                    static_cast<double>(options_.sequences_per_update(longest))};
  sync_.sum(totals);
  const auto minibatches = static_cast<std::size_t>(std::ceil(totals[0] / totals[1]));

  order_.resize(sequences);
  std::iota(order_.begin(), order_.end(), 0);
  for (std::size_t epoch = 0; epoch < options_.count; ++epoch) {
    random_.shuffle(order_);
    for (std::size_t i = 0; i < minibatches; ++i) {
      if (!update(Range{0, sequences}.part(i, minibatches).of(order_))) return;
    }
  }
}

}  // namespace rltrain
