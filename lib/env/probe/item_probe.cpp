#include "env/probe/item_probe.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace rltrain {
namespace {

constexpr std::size_t fewest_items = 3, largest_probed_set = 20'000;

/// How much an item has changed, whatever its features' units.
double relative_change(std::span<const float> before, std::span<const float> after) {
  return std::inner_product(
      before.begin(), before.end(), after.begin(), 0.0, std::plus(),
      [](float a, float b) { return a == b ? 0 : std::abs(a - b) / (std::abs(a) + std::abs(b)); });
}

}  // namespace

void ItemProbe::Correlation::add(double first, double second) {
  ++count;
  x += first;
  y += second;
  xx += first * first;
  xy += first * second;
  yy += second * second;
}

double ItemProbe::Correlation::score() const {
  const double x_spread = count * xx - x * x, y_spread = count * yy - y * y;
  const bool both_vary = x_spread > 1e-9 * x * x && y_spread > 1e-9 * y * y;
  return both_vary ? (count * xy - x * y) * std::sqrt(count / (x_spread * y_spread)) : 0;
}

ItemProbe::ItemProbe(const Spaces& spaces)
    : layout_(spaces.row_layout()),
      choices_(spaces.action.size() == 1 ? spaces.action[0].choices : 0) {
  const std::vector<ObservationPart>& parts = spaces.observation;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Shape& shape = parts[i].shape;
    const bool is_adjacency = !parts[i].padding.empty() && parts[i].name.ends_with(".neighbors");
    if (parts[i].type != ObservationPart::Type::real || is_adjacency || shape.size() != 2 ||
        shape[0] < fewest_items || parts[i].size() > largest_probed_set)
      continue;
    Candidate& candidate = candidates_.emplace_back(Candidate{i, shape[0], shape[1], {}, {}});
    for (std::size_t mask = 0; mask < parts.size(); ++mask) {
      if (parts[mask].shape == Shape{shape[0]} && parts[mask].type != ObservationPart::Type::byte)
        candidate.masks.push_back(mask);
    }
    if (choices_ > shape[0] + most_other_choices) continue;
    // A Sequence or a Graph may be padded to more rows than it ever fills.
    const std::size_t needed = parts[i].padding.empty() ? shape[0] : fewest_items;
    for (std::size_t first = 0; first <= most_other_choices && first + needed <= choices_;
         ++first) {
      candidate.alignments.push_back({first, std::vector<Correlation>(shape[0]),
                                      std::vector<Correlation>(parts[i].size()),
                                      spaces.has_action_mask});
    }
  }
}

void ItemProbe::add(const Transition& step) {
  starts_ += step.starts ? 1 : 0;
  for (Candidate& candidate : candidates_) {
    if (step.starts) watch_start(candidate, step.observation);
    watch_padding(candidate, step.observation);
    if (!candidate.alignments.empty()) watch_choice(candidate, step);
  }
}

void ItemProbe::watch_start(Candidate& candidate, std::span<const float> row) const {
  const std::span<const float> rows = layout_.parts[candidate.part].of(row);
  if (candidate.first_rows.empty()) candidate.first_rows.assign(rows.begin(), rows.end());
  candidate.starts_alike &= std::ranges::equal(rows, candidate.first_rows);
}

void ItemProbe::watch_padding(Candidate& candidate, std::span<const float> row) const {
  const ConstMatrix items{layout_.parts[candidate.part].of(row).data(), candidate.count,
                          candidate.width};
  for (std::size_t i = 0; i < items.rows; ++i) {
    const bool is_padding = std::ranges::all_of(items.row(i), [](float x) { return x == 0; });
    candidate.has_padding |= is_padding;
    if (!is_padding) candidate.used_rows = std::max(candidate.used_rows, i + 1);
    std::erase_if(candidate.masks, [&](std::size_t mask) {
      return layout_.parts[mask].of(row)[i] != (is_padding ? 0.0F : 1.0F);
    });
    for (Alignment& alignment : candidate.alignments) {
      if (is_padding && alignment.forbids_padding && alignment.first_action + i < choices_)
        alignment.forbids_padding =
            layout_[Role::action_mask].of(row)[alignment.first_action + i] == 0;
    }
  }
  std::erase_if(candidate.alignments, [&](const Alignment& alignment) {
    return alignment.first_action + candidate.used_rows > choices_;
  });
}

// Each quantity is taken relative to its mean over the items, so that what all share cancels.
void ItemProbe::watch_choice(Candidate& candidate, const Transition& step) const {
  const auto items_in = [&](std::span<const float> row) {
    return ConstMatrix{layout_.parts[candidate.part].of(row).data(), candidate.count,
                       candidate.width};
  };
  const ConstMatrix items = items_in(step.observation), next = items_in(step.next_observation);
  const auto count = static_cast<double>(items.rows);
  std::vector<double> changes(items.rows), means(items.columns);
  for (std::size_t i = 0; i < items.rows; ++i) {
    changes[i] = relative_change(items.row(i), next.row(i));
    for (std::size_t w = 0; w < items.columns; ++w) means[w] += items.row(i)[w] / count;
  }
  const double mean_change = std::reduce(changes.begin(), changes.end()) / count;
  const auto choice = static_cast<std::size_t>(step.action[0]);
  for (Alignment& alignment : candidate.alignments) {
    for (std::size_t i = 0; i < items.rows; ++i) {
      const bool is_chosen = choice == alignment.first_action + i;
      if (step.done == DoneType::none)
        alignment.changes[i].add(is_chosen ? 1 : 0, changes[i] - mean_change);
      for (std::size_t w = 0; is_chosen && w < items.columns; ++w)
        alignment.rewards[w * items.rows + i].add(items.row(i)[w] - means[w], step.reward);
    }
  }
}

double ItemProbe::strength(std::span<const Correlation> items, double direction) {
  std::size_t sampled = 0, showing = 0;
  double total = 0;
  for (const Correlation& item : items) {
    if (item.count < 30 || item.score() == 0) continue;
    ++sampled;
    showing += direction * item.score() > 3 ? 1 : 0;
    total += direction * item.score();
  }
  return showing >= fewest_items && 5 * showing >= 4 * sampled ? total : 0;
}

double ItemProbe::Alignment::strength() const {
  double strongest = ItemProbe::strength(changes, 1);
  for (Range feature{0, changes.size()}; feature.offset < rewards.size();
       feature.offset = feature.end()) {
    for (const double direction : {1, -1})
      strongest = std::max(strongest, ItemProbe::strength(feature.of(rewards), direction));
  }
  return strongest;
}

std::vector<ItemEvidence> ItemProbe::evidence() const {
  std::vector<ItemEvidence> all;
  for (const Candidate& candidate : candidates_) {
    ItemEvidence& found = all.emplace_back(ItemEvidence{candidate.part});
    if (candidate.has_padding && !candidate.masks.empty()) found.mask = candidate.masks.front();
    // A set with padding may start empty, whatever items come later.
    found.starts_alike = starts_ > 1 && candidate.starts_alike && !found.mask;
    const std::vector<Alignment>& alignments = candidate.alignments;
    auto best = std::ranges::max_element(alignments, {}, &Alignment::strength);
    if (best != alignments.end() && best->strength() == 0)
      best = found.mask ? std::ranges::find(alignments, true, &Alignment::forbids_padding)
                        : alignments.end();
    if (best != alignments.end()) found.first_action = best->first_action;
  }
  return all;
}

}  // namespace rltrain
