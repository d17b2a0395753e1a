#include <algorithm>

#include "base/bytes.hpp"
#include "env/wrappers/wrappers.hpp"

namespace rltrain {
namespace {

class TimeLimit final : public Wrapper {
 public:
  TimeLimit(std::unique_ptr<Environment> inner, std::size_t slots, std::size_t steps)
      : Wrapper(std::move(inner)), limit_(steps), clocks_(slots) {}

  void reset(std::size_t slot, Seed seed, std::span<float> observation) override {
    Wrapper::reset(slot, seed, observation);
    clocks_[slot] = {0, Random(seed / "time limit")};
  }

  void step(const BatchStep& step) override {
    Wrapper::step(step);
    for (std::size_t slot = 0; slot < clocks_.size(); ++slot) {
      if (step.active[slot] == 0) continue;
      Clock& clock = clocks_[slot];
      if (step.endings[slot] == Ending::none && ++clock.elapsed == limit_) {
        step.endings[slot] = Ending::truncated;
        std::ranges::copy(step.observations.row(slot), step.final_observations.row(slot).begin());
        Wrapper::reset(slot, Seed(clock.seeds.bits()), step.observations.row(slot));
      }
      if (step.endings[slot] != Ending::none) clock.elapsed = 0;
    }
  }

  std::string save(std::size_t slot) const override {
    std::string state;
    pack(state, clocks_[slot]);
    return state + Wrapper::save(slot);
  }

  void load(std::size_t slot, std::string_view state) override {
    clocks_[slot] = unpack<Clock>(state);
    Wrapper::load(slot, state);
  }

 private:
  struct Clock {
    std::uint64_t elapsed = 0;
    Random seeds;  // For the episodes that follow a cut.
  };

  std::size_t limit_;
  std::vector<Clock> clocks_;
};

}  // namespace

std::unique_ptr<Environment> limit_time(std::unique_ptr<Environment> inner, std::size_t slots,
                                        std::size_t steps) {
  return std::make_unique<TimeLimit>(std::move(inner), slots, steps);
}

}  // namespace rltrain
