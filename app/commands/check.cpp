#include <fmt/format.h>

#include <array>
#include <cmath>

#include "base/text/quantities.hpp"
#include "command.hpp"
#include "env/gymnasium/interpreters.hpp"
#include "env/probe/env_check.hpp"
#include "rl/spaces/spaces_json.hpp"
#include "terminal/table.hpp"
#include "train/run/start_settings.hpp"

namespace rltrain {
namespace {

constexpr std::array verdict_names{"ok", "warning", "failed"};

class CheckCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.several("CONFIG", paths_, "TOML files; later ones win");
    arguments.assignments(assignments_);
  }

  int execute(CommandContext& context) override {
    const InterpreterPool interpreters;
    const Plan plan = plan_new_run(resolve_config(load_layers(paths_, assignments_)));
    context.log.warn_of(plan.config.notices);
    const EnvOptions& env = *plan.config.env;
    const EnvCheck checked = check_env(
        env, plan.spaces(),
        {plan.seed(), plan.config.sync->timeout, plan.config.algorithm->auxiliary.info_keys()});

    Value::Array findings;
    std::vector<Names> rows;
    for (const auto& [topic, verdict, detail] : checked.findings) {
      const char* name = verdict_names.at(static_cast<std::size_t>(verdict));
      findings.push_back(Value::table({{"topic", topic}, {"verdict", name}, {"detail", detail}}));
      rows.push_back({name, topic, detail});
    }
    if (const auto rate = checked.steps_per_second) {
      rows.push_back({"", "speed",
                      fmt::format("{} steps/s with env.count = {}, without a policy",
                                  format_count(std::llround(*rate)), env.count)});
    }
    Names spaces;
    for (const PolicySpaces& policy : plan.policies) spaces.push_back(describe(policy));
    context.print(Value::table({{"id", env.id},
                                {"passed", checked.has_passed()},
                                {"spaces", to_value(plan.spaces())},
                                {"findings", findings},
                                {"players", checked.players},
                                {"steps_per_second", encode(checked.steps_per_second)}}),
                  fmt::format("{}: {}\n{}", env.id, join(spaces, "; "), format_table(rows)));
    return checked.has_passed() ? 0 : 1;
  }

 private:
  Names paths_;
  Names assignments_;
};

}  // namespace

std::unique_ptr<Command> make_check_command() { return std::make_unique<CheckCommand>(); }

}  // namespace rltrain
