#include <fmt/format.h>

#include "base/os/replace_file.hpp"
#include "command.hpp"
#include "drafter.hpp"
#include "env/gymnasium/interpreters.hpp"
#include "store/output_file.hpp"
#include "train/run/rehearsal.hpp"

namespace rltrain {
namespace {

class InitCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("ENV", name_, Drafter::name_help);
    arguments.option("--algorithm", "KIND", algorithm_,
                     "By default one that suits the environment");
    arguments.option("--out", "FILE", out_, "Write the config there, and not to stdout");
    arguments.assignments(assignments_);
  }

  int execute(CommandContext& context) override {
    if (out_) check_output_path("--out", *out_, {".toml"});
    if (out_ && std::filesystem::exists(*out_))
      throw UsageError(fmt::format("--out {} exists; remove it, or choose another name", *out_));
    const InterpreterPool interpreters;
    Drafter drafter(name_, parse_assignments(assignments_), algorithm_,
                    out_.value_or("the config"));
    const Plan plan = drafter.plan();
    CommentedConfig config = drafter.write();
    EnvProfile profile = drafter.profile;
    profile.seconds_per_step = drafter.seconds_per_step;
    choose_budget(plan.config, profile, rehearse(plan), config);

    const std::string text = config.to_toml();
    const Value written = drafter.read_back(config);
    if (out_) write_output(*out_, text);
    context.print(Value::table({{"config", written}, {"text", text}}),
                  out_ ? fmt::format("Wrote {0}. Train with: rltrain run {0}\n", *out_) : text);
    return 0;
  }

 private:
  std::string name_;
  std::optional<std::string> algorithm_, out_;
  Names assignments_;
};

}  // namespace

std::unique_ptr<Command> make_init_command() { return std::make_unique<InitCommand>(); }

}  // namespace rltrain
