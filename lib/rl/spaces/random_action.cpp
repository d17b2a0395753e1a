#include "rl/spaces/random_action.hpp"

namespace rltrain {
namespace {

std::size_t draw_allowed(std::span<const float> mask, Random& random) {
  const auto forbidden = static_cast<std::size_t>(std::ranges::count(mask, 0));
  std::size_t skipped = random.below(mask.size() - forbidden);
  std::size_t choice = 0;
  while (mask[choice] == 0 || skipped-- > 0) ++choice;
  return choice;
}

}  // namespace

void draw_action(const Spaces& spaces, std::span<const float> mask, Random& random,
                 std::span<float> action) {
  auto cell = action.begin();
  for (const ActionPart& part : spaces.action) {
    if (part.is_discrete()) {
      *cell++ = static_cast<float>(mask.empty() ? random.below(part.choices)
                                                : draw_allowed(mask.first(part.choices), random));
      if (!mask.empty()) mask = mask.subspan(part.choices);
    }
    for (std::size_t i = 0; i < part.low.size(); ++i) {
      *cell++ = static_cast<float>(part.is_bounded(i) ? random.uniform(part.low[i], part.high[i])
                                                      : random.normal());
    }
  }
}

}  // namespace rltrain
