#include "train/eval/best.hpp"

#include "command.hpp"

namespace rltrain {
namespace {

class BestCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.several("PATH", paths_, "Runs, or directories that hold runs");
    arguments.option("--metric", "M", query_.metric,
                     "The metric to rank by; by default the runs' eval.metric");
    arguments.option("--split", "S", query_.split,
                     "The split to rank on; by default the runs' eval.split");
  }

  int execute(CommandContext& context) override {
    const BestCheckpoint best = find_best({paths_.begin(), paths_.end()}, query_, context.log);
    Value document = Value::table({{"checkpoint", best.path.string()},
                                   {"step", best.evaluation.step},
                                   {"split", best.criterion.split},
                                   {"metric", best.criterion.metric},
                                   {"value", best.criterion.value(best.evaluation)}});
    for (const auto& [key, label] : best.labels.members()) document.set(key, label);
    context.print(document, best.path.string() + "\n");
    return 0;
  }

 private:
  Names paths_;
  BestQuery query_;
};

}  // namespace

std::unique_ptr<Command> make_best_command() { return std::make_unique<BestCommand>(); }

}  // namespace rltrain
