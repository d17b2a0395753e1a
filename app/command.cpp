#include "command.hpp"

#include <array>

#include "base/os/output.hpp"
#include "base/text/json.hpp"

namespace rltrain {

std::span<const CommandEntry> commands() {
  static constexpr auto table = std::to_array<CommandEntry>({
      {"auto", "Find settings and train, within a given time", "auto CartPole-v1 --time 3s",
       make_auto_command},
      {"init", "Write a config that suits an environment", "init CartPole-v1 --out cartpole.toml",
       make_init_command},
      {"run", "Train an agent", "run a3c --set run.seed=2 --out runs/mine", make_run_command},
      {"resume", "Continue a run in place", "resume runs/mine --set run.steps=1e6",
       make_resume_command},
      {"stop", "Finish a live run now, with its held-out score", "stop runs/mine",
       make_stop_command},
      {"eval", "Score a checkpoint, or a run's best", "eval runs/mine --episodes 100",
       make_eval_command},
      {"best", "Print the path of the best checkpoint", "best runs", make_best_command},
      {"sweep", "Run or continue a search over configs and seeds",
       "sweep experiments/sweeps/a2c.toml --dry-run", make_sweep_command},
      {"compare", "Compare runs, with statistics over seeds",
       "compare runs --by sync.kind --target 475", make_compare_command},
      {"plot", "Draw learning curves for a paper, or write their numbers",
       "plot runs/mine --out mine.svg", make_plot_command},
      {"report", "Write one HTML page about runs or a sweep", "report runs/mine --out mine.html",
       make_report_command},
      {"inspect", "Show a resolved config, its origins and its network", "inspect a3c",
       make_inspect_command},
      {"check", "Check that an environment behaves as it declares",
       "check examples/python/treasure.toml", make_check_command},
      {"export", "Write the greedy policy as an ONNX model, or as C",
       "export runs/mine --out policy.onnx", make_export_command},
      {"list", "Show every kind and key, with defaults and ranges", "list optimizers",
       make_list_command},
  });
  return table;
}

void CommandContext::print(std::string_view text) { write_results(text); }

void CommandContext::print(const Value& document, std::string_view text) const {
  print(json ? to_indented_json(document) + "\n" : std::string(text));
}

}  // namespace rltrain
