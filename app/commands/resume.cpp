#include "train/run/launch.hpp"
#include "training.hpp"

namespace rltrain {
namespace {

class ResumeCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("RUN", directory_, "The run's directory");
    arguments.assignments(assignments_);
  }

  int execute(CommandContext& context) override {
    disregard_slurm_unless([this] {
      return resolve_config(load_layers({RunDirectory(directory_).config()}, assignments_))
          .sync->spans_ranks();
    });
    return execute_training(context, [this](const RunContext& context) {
      return resume_run(directory_, parse_assignments(assignments_), context);
    });
  }

 private:
  std::string directory_;
  Names assignments_;
};

}  // namespace

std::unique_ptr<Command> make_resume_command() { return std::make_unique<ResumeCommand>(); }

}  // namespace rltrain
