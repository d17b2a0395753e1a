#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/os/env_log.hpp"
#include "env/step_validator.hpp"
#include "env/wrappers/wrappers.hpp"

namespace rltrain {
namespace {

class TerminalRepair final : public Wrapper {
 public:
  explicit TerminalRepair(std::unique_ptr<Environment> inner)
      : Wrapper(std::move(inner)),
        validators_(derive_from_spaces(
            agents(), [](const Spaces& spaces) { return StepValidator(spaces); })) {}

  void step(const BatchStep& step) override {
    Wrapper::step(step);
    step.for_each_seat([&](std::size_t seat, std::size_t agent) {
      if (step.dones[seat] != DoneType::terminated) return;
      const std::span<float> terminal = step.final_observations.row(seat);
      try {
        validators_[agent]->parts(terminal);
      } catch (const Failure& failure) {
        warn_once("terminal observation",
                  fmt::format("as an episode terminated, {}; that observation is not needed, so "
                              "it is ignored",
                              failure.what()));
        write_stand_in(*agents()[agent].spaces, terminal);
      }
    });
  }

 private:
  std::vector<std::shared_ptr<StepValidator>> validators_;  // By agent.
};

}  // namespace

std::unique_ptr<Environment> repair_terminal_observations(std::unique_ptr<Environment> inner) {
  return std::make_unique<TerminalRepair>(std::move(inner));
}

}  // namespace rltrain
