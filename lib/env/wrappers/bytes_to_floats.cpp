#include <algorithm>

#include "env/step_buffers.hpp"
#include "env/wrappers/wrappers.hpp"
#include "rl/spaces/row_map.hpp"

namespace rltrain {
namespace {

using Type = ObservationPart::Type;

Spaces without_bytes(Spaces spaces) {
  for (ObservationPart& part : spaces.observation) {
    if (part.type != Type::byte) continue;
    part.type = Type::real;
    part.low = {0};
    part.high = {255};
  }
  return spaces;
}

/// Converts one agent's rows.
class ByteConverter {
 public:
  explicit ByteConverter(const Spaces& spaces) : others_(spaces, without_bytes(spaces)) {
    const RowLayout from = spaces.row_layout(), to = without_bytes(spaces).row_layout();
    for (std::size_t i = 0; i < from.parts.size(); ++i) {
      if (spaces.observation[i].type == Type::byte) bytes_.emplace_back(from.parts[i], to.parts[i]);
    }
  }

  void convert(std::span<const float> row, std::span<float> result) const {
    others_.copy(row, result);
    for (const auto& [from, to] : bytes_)
      std::copy_n(bytes_in(from.of(row)), to.size, to.of(result).begin());
  }

 private:
  RowMap others_;
  std::vector<std::pair<Range, Range>> bytes_;
};

class BytesToFloats final : public Wrapper {
 public:
  BytesToFloats(std::unique_ptr<Environment> inner, std::size_t num_envs)
      : Wrapper(std::move(inner)),
        converters_(derive_from_spaces(agents(),
                                       [](const Spaces& spaces) { return ByteConverter(spaces); })),
        bytes_(agents(), num_envs) {
    agents_ = change_spaces(agents(), without_bytes);
  }

  void reset(std::size_t env_index, Seed seed, const BatchStep& step) override {
    Wrapper::reset(env_index, seed, bytes_.receiving(step));
    step.for_each_seat(env_index, std::bind_front(&BytesToFloats::convert_next, this, step));
  }

  void step(const BatchStep& step) override {
    Wrapper::step(bytes_.receiving(step));
    step.for_each_seat([&](std::size_t seat, std::size_t agent) {
      convert_next(step, seat, agent);
      if (step.dones[seat] == DoneType::none) return;
      converters_[agent]->convert(bytes_.final_observations.view().row(seat),
                                  step.final_observations.row(seat));
    });
  }

 private:
  void convert_next(const BatchStep& step, std::size_t seat, std::size_t agent) const {
    if (step.has_turn[seat] == 0) return;
    converters_[agent]->convert(bytes_.observations.view().row(seat), step.observations.row(seat));
  }

  std::vector<std::shared_ptr<ByteConverter>> converters_;  // By agent.
  StepBuffers bytes_;
};

}  // namespace

std::unique_ptr<Environment> bytes_to_floats(std::unique_ptr<Environment> inner,
                                             std::size_t num_envs) {
  return std::make_unique<BytesToFloats>(std::move(inner), num_envs);
}

}  // namespace rltrain
