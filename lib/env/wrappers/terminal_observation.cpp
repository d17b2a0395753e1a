#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "env/env_log.hpp"
#include "env/step_validator.hpp"
#include "env/wrappers/wrappers.hpp"

namespace rltrain {
namespace {

class TerminalRepair final : public Wrapper {
 public:
  explicit TerminalRepair(std::unique_ptr<Environment> inner)
      : Wrapper(std::move(inner)), validator_(spaces()) {}

  void step(const BatchStep& step) override {
    Wrapper::step(step);
    for (std::size_t env_index = 0; env_index < step.active.size(); ++env_index) {
      if (step.active[env_index] == 0 || step.dones[env_index] != DoneType::terminated) continue;
      const std::span<float> terminal = step.final_observations.row(env_index);
      try {
        validator_.parts(terminal);
      } catch (const Failure& failure) {
        warn_once("terminal observation",
                  fmt::format("as an episode terminated, {}; that observation is not needed, so "
                              "it is ignored",
                              failure.what()));
        std::ranges::copy(step.observations.row(env_index), terminal.begin());
      }
    }
  }

 private:
  StepValidator validator_;
};

}  // namespace

std::unique_ptr<Environment> repair_terminal_observations(std::unique_ptr<Environment> inner) {
  return std::make_unique<TerminalRepair>(std::move(inner));
}

}  // namespace rltrain
