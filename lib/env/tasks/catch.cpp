// Balls fall one after another, and a paddle three cells wide can always reach each in time. The
// observation is an RGB image.
#include <algorithm>

#include "env/native.hpp"
#include "env/task.hpp"

namespace rltrain {
namespace {

struct Catch {
  struct State {
    std::uint64_t paddle, column, row, fallen;
    Random random{Seed(0)};
  };
  static constexpr std::size_t time_limit = 10'000;
  static constexpr std::size_t colours = 3;

  std::size_t size = 16;
  std::size_t balls = 10;

  void declare(Fields& fields) {
    fields.add("size", size, "The image's side, in pixels").at_least(4).at_most(1000);
    fields.add("balls", balls, "Balls in an episode; each catch earns 1").at_least(1);
  }

  Spaces spaces() const {
    return {{{"observation", {size, size, colours}, ObservationPart::Type::byte}},
            {{.choices = 3}}};
  }

  State start(Random& random) const {
    return {size / 2, random.below(size), 0, 0, Random(Seed(random.bits()))};
  }

  StepResult step(State& s, std::span<const float> action) const {
    s.paddle =
        std::clamp<std::size_t>(s.paddle + static_cast<std::size_t>(action[0]) - 1, 1, size - 2);
    if (++s.row + 1 < size) return {0, false};
    const bool is_caught = s.column + 1 >= s.paddle && s.column <= s.paddle + 1;
    s.row = 0;
    s.column = s.random.below(size);
    return {is_caught ? 1.0 : 0.0, ++s.fallen == balls};
  }

  void observe(const State& s, std::span<float> observation) const {
    std::ranges::fill(observation, 0.0F);
    std::uint8_t* pixels = bytes_in(observation);
    pixels[(s.row * size + s.column) * colours] = 255;
    for (std::size_t x = s.paddle - 1; x <= s.paddle + 1; ++x)
      pixels[((size - 1) * size + x) * colours + 1] = 255;
  }
};

}  // namespace

std::unique_ptr<TaskOptions> catch_balls() { return std::make_unique<TaskOptionsFor<Catch>>(); }

}  // namespace rltrain
