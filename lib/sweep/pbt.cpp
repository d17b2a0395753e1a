// Population-based training (Jaderberg et al., 2017), with truncation selection. After each
// generation, every member of the worst quarter is replaced by a fork of a member of the best
// quarter (the paper's exploit step), with perturbed parameters (its explore step).
#include <algorithm>

#include "sweep/proposals.hpp"

namespace rltrain {
namespace {

constexpr double redraw_chance = 0.25;

class Pbt final : public Proposer {
 public:
  explicit Pbt(const SweepDesign& design) : design_(design) {}

  std::vector<TrialSpec> propose(std::size_t rung,
                                 std::span<const RankedTrial* const> ranked) override {
    if (rung + 1 == design_.rung_count() || ranked.size() < 2) return {};
    const std::size_t replaced = SweepDesign::replaced_of(ranked.size());
    const auto parents = static_cast<std::size_t>(std::ranges::count_if(
        ranked.first(replaced),
        [](const RankedTrial* member) { return !std::isnan(member->search.score); }));
    const std::size_t population = design_.options.draws();

    std::vector<TrialSpec> forks;
    for (std::size_t i = 0; parents > 0 && i < replaced; ++i) {
      const std::size_t index = population + rung * SweepDesign::replaced_of(population) + i;
      const std::size_t number =
          design_.number_at(design_.position_of(*ranked.front()->trial), index);
      if (design_.numbers.contains(number)) continue;
      const Seed seed = design_.seed / "pbt" / index;
      const SweepTrial& parent = *ranked[Random(seed).below(parents)]->trial;
      const SweepTrial& weak = *ranked[ranked.size() - 1 - i]->trial;
      forks.push_back(
          {number, explore(parent, seed), Fork{rung + 1, weak.name(), design_.lineage(parent)}});
    }
    return forks;
  }

 private:
  /// With its parent's values, a fork would only repeat its parent's runs.
  Value explore(const SweepTrial& parent, Seed seed) const {
    constexpr std::size_t attempts = 50;
    Value values = parent.parameters;
    for (std::size_t attempt = 0; attempt < attempts && values == parent.parameters; ++attempt) {
      const Seed attempt_seed = seed / attempt;
      values = design_.values_at(design_.point_of(parent), [&](const SweepParameter& parameter) {
        return Random(attempt_seed / parameter.key / "redraw").uniform() < redraw_chance
                   ? parameter.draw(attempt_seed)
                   : parameter.perturb(parent.parameters.at(parameter.key), attempt_seed);
      });
    }
    return values;
  }

  const SweepDesign& design_;
};

}  // namespace

std::unique_ptr<Proposer> make_pbt(const SweepDesign& design) {
  return std::make_unique<Pbt>(design);
}

}  // namespace rltrain
