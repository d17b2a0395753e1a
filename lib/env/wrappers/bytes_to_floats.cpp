#include <algorithm>

#include "env/wrappers/wrappers.hpp"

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

class BytesToFloats final : public Wrapper {
 public:
  BytesToFloats(std::unique_ptr<Environment> inner, std::size_t num_envs)
      : Wrapper(std::move(inner)),
        spaces_(without_bytes(Wrapper::spaces())),
        from_(Wrapper::spaces().row_layout()),
        to_(spaces_.row_layout()) {
    observations_.reshape(num_envs, from_.width);
    final_observations_.reshape(num_envs, from_.width);
  }

  const Spaces& spaces() const override { return spaces_; }

  void reset(std::size_t env_index, Seed seed, std::span<float> observation) override {
    Wrapper::reset(env_index, seed, observations_.view().row(env_index));
    convert(observations_.view().row(env_index), observation);
  }

  void step(const BatchStep& step) override {
    BatchStep inner = step;
    inner.observations = observations_.view();
    inner.final_observations = final_observations_.view();
    Wrapper::step(inner);
    for (std::size_t env_index = 0; env_index < step.active.size(); ++env_index) {
      if (step.active[env_index] == 0) continue;
      convert(inner.observations.row(env_index), step.observations.row(env_index));
      if (step.dones[env_index] != DoneType::none)
        convert(inner.final_observations.row(env_index), step.final_observations.row(env_index));
    }
  }

 private:
  void convert(std::span<const float> row, std::span<float> result) const {
    for (std::size_t i = 0; i < to_.parts.size(); ++i) {
      const std::span<const float> cells = from_.parts[i].of(row);
      const std::span<float> values = to_.parts[i].of(result);
      if (Wrapper::spaces().observation[i].type == Type::byte) {
        std::copy_n(bytes_in(cells), values.size(), values.begin());
      } else {
        std::ranges::copy(cells, values.begin());
      }
    }
    std::ranges::copy(row.subspan(from_.mask.offset), result.subspan(to_.mask.offset).begin());
  }

  Spaces spaces_;
  RowLayout from_, to_;
  MatrixBuffer observations_, final_observations_;
};

}  // namespace

std::unique_ptr<Environment> bytes_to_floats(std::unique_ptr<Environment> inner,
                                             std::size_t num_envs) {
  return std::make_unique<BytesToFloats>(std::move(inner), num_envs);
}

}  // namespace rltrain
