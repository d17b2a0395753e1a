#include "base/error.hpp"
#include "store/migration/upgrade.hpp"
#include "train/run/launch.hpp"
#include "training.hpp"

namespace rltrain {
namespace {

class RunCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.several("CONFIG", configs_, "TOML files, or names of shipped ones; later ones win");
    arguments.assignments(assignments_);
    arguments.option("--out", "DIR", out_,
                     "Where to write; by default a new directory under runs/");
    arguments.flag("--resume", resume_,
                   "Start, continue or do nothing, as DIR requires: for a requeued job");
    arguments.flag("--as-saved", as_saved_,
                   "CONFIG was saved by a run or a trial: add no start settings to it");
  }

  int execute(CommandContext& context) override {
    if (resume_ && !out_) throw UsageError("--resume needs --out, to know which run to continue");
    if (out_ == "") throw UsageError("--out is empty");
    disregard_slurm_unless(
        [this] { return resolve_config(load_layers(configs_, assignments_)).sync->spans_ranks(); });
    return execute_training(context, [this](const RunContext& context) {
      Layers layers = load_layers(configs_, assignments_);
      if (as_saved_) layers.front() = upgrade_config(layers.front());
      return launch_run(resolve_config(layers),
                        {out_, Path(configs_.front()).stem(), resume_, as_saved_}, context);
    });
  }

 private:
  Names configs_;
  Names assignments_;
  std::optional<std::string> out_;
  bool resume_ = false;
  bool as_saved_ = false;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace rltrain
