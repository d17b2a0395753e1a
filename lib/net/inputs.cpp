#include "net/inputs.hpp"

#include <algorithm>

namespace rltrain {

std::size_t feature_count(const ObservationPart& part) {
  if (part.type != ObservationPart::Type::choice) return part.size();
  std::size_t count = 0;
  for (std::size_t i = 0; i < part.size(); ++i) count += part.choices_at(i);
  return count;
}

void write_features(const ObservationPart& part, std::span<const float> cells,
                    std::span<float> features) {
  if (part.type == ObservationPart::Type::real) {
    std::ranges::copy(cells, features.begin());
  } else if (part.type == ObservationPart::Type::byte) {
    std::transform(bytes_in(cells), bytes_in(cells) + features.size(), features.begin(),
                   [](std::uint8_t byte) { return static_cast<float>(byte) * (1.0F / 255); });
  } else {
    std::ranges::fill(features, 0.0F);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      // A slot that has never been reset holds zeros, which need not be a choice.
      const float choice = std::clamp(cells[i], part.low_at(i), part.high_at(i)) - part.low_at(i);
      features[static_cast<std::size_t>(choice)] = 1;
      features = features.subspan(part.choices_at(i));
    }
  }
}

}  // namespace rltrain
