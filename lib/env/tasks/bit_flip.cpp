// Flip one bit a step, until all bits match a goal (Andrychowicz et al., 2017). The reward is 0 at
// the goal and otherwise -1, so with many bits random exploration never sees a success.
#include <algorithm>

#include "env/native.hpp"
#include "env/task.hpp"

namespace rltrain {
namespace {

struct BitFlip {
  struct State {
    std::uint64_t achieved, desired, flips;
  };
  static constexpr std::size_t time_limit = 64;

  std::size_t bits = 30;

  void declare(Fields& fields) {
    fields.add("bits", bits, "The number of bits, which is also the episode's step limit")
        .at_least(1)
        .at_most(time_limit);
  }

  Spaces spaces() const {
    const auto part = [this](const char* name) {
      return ObservationPart{.name = name, .shape = {bits}, .low = {0}, .high = {1}};
    };
    return {{part("observation.achieved_goal"), part("observation.desired_goal")},
            {{.choices = bits}}};
  }

  State start(Random& random) const {
    State state{};
    while (state.achieved == state.desired)
      state = {random.bits() >> (64 - bits), random.bits() >> (64 - bits), 0};
    return state;
  }

  StepResult step(State& s, std::span<const float> action) const {
    s.achieved ^= std::uint64_t{1} << static_cast<std::size_t>(action[0]);
    StepResult result = outcome(s.achieved == s.desired);
    result.truncated = ++s.flips == bits;
    return result;
  }

  static StepResult reach(std::span<const float> achieved, std::span<const float> desired) {
    return outcome(std::ranges::equal(achieved, desired));
  }

  static StepResult outcome(bool is_reached) { return {is_reached ? 0.0 : -1.0, is_reached}; }

  void observe(const State& s, std::span<float> observation) const {
    for (std::size_t i = 0; i < bits; ++i) {
      observation[i] = static_cast<float>(s.achieved >> i & 1);
      observation[bits + i] = static_cast<float>(s.desired >> i & 1);
    }
  }
};

}  // namespace

std::unique_ptr<TaskOptions> bit_flip() { return std::make_unique<TaskOptionsFor<BitFlip>>(); }

}  // namespace rltrain
