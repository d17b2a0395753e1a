#include <algorithm>

#include "base/bytes.hpp"
#include "env/wrappers/frame_stacker.hpp"
#include "env/wrappers/wrappers.hpp"

namespace rltrain {
namespace {

class FrameStack final : public Wrapper {
 public:
  FrameStack(std::unique_ptr<Environment> inner, std::size_t num_envs, std::size_t frames)
      : Wrapper(std::move(inner)), stacker_(Wrapper::spaces(), frames) {
    latest_.reshape(num_envs, Wrapper::spaces().observation_width());
    final_ = latest_;
  }

  const Spaces& spaces() const override { return stacker_.spaces(); }

  void reset(std::size_t env_index, Seed seed, std::span<float> observation) override {
    Wrapper::reset(env_index, seed, latest_.view().row(env_index));
    start(env_index);
    std::ranges::copy(stack(env_index), observation.begin());
  }

  void step(const BatchStep& step) override {
    BatchStep single = step;
    single.observations = latest_.view();
    single.final_observations = final_.view();
    Wrapper::step(single);
    for (std::size_t env_index = 0; env_index < step.active.size(); ++env_index) {
      if (step.active[env_index] == 0) continue;
      if (step.dones[env_index] == DoneType::none) {
        stacker_.push(latest_.view().row(env_index), stack(env_index));
      } else {
        stacker_.push(final_.view().row(env_index), stack(env_index));
        std::ranges::copy(stack(env_index), step.final_observations.row(env_index).begin());
        start(env_index);
      }
      std::ranges::copy(stack(env_index), step.observations.row(env_index).begin());
    }
  }

  std::string save(std::size_t env_index) const override {
    std::string state;
    pack_all(state, stacks_.view().row(env_index));
    return state + Wrapper::save(env_index);
  }

  void load(std::size_t env_index, std::string_view state) override {
    unpack_all(state, stack(env_index));
    Wrapper::load(env_index, state);
  }

 private:
  /// Allocated at the first use, so that asking for the spaces costs no memory.
  std::span<float> stack(std::size_t env_index) {
    return stacks_.reshape(latest_.view().rows, stacker_.width()).row(env_index);
  }

  void start(std::size_t env_index) {
    stacker_.start(latest_.view().row(env_index), stack(env_index));
  }

  FrameStacker stacker_;
  MatrixBuffer latest_, final_, stacks_;
};

}  // namespace

std::unique_ptr<Environment> stack_frames(std::unique_ptr<Environment> inner, std::size_t num_envs,
                                          std::size_t frames) {
  return std::make_unique<FrameStack>(std::move(inner), num_envs, frames);
}

}  // namespace rltrain
