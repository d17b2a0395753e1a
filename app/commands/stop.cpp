#include <fmt/format.h>

#include <thread>

#include "base/error.hpp"
#include "base/os/replace_file.hpp"
#include "command.hpp"
#include "store/run_directory.hpp"
#include "store/sweep_directory.hpp"
#include "terminal/summary.hpp"

namespace rltrain {
namespace {

class StopCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("RUN", path_, "The run's directory");
  }

  int execute(CommandContext& context) override {
    const RunDirectory run(path_);
    if (run.sweep() || SweepDirectory(path_).holds_sweep()) {
      throw UsageError(fmt::format(
          "{} belongs to a sweep, which ranks whole runs: interrupt `rltrain sweep` instead",
          path_));
    }
    if (!run.holds_run()) throw UsageError(fmt::format("{} is not a run directory", path_));
    if (run.is_claimed()) {
      write_output(run.stop_request(), "");
      context.log.info("waiting for the run to finish its round and its scoring");
      while (run.is_claimed()) std::this_thread::sleep_for(std::chrono::milliseconds(20));
      std::filesystem::remove(run.stop_request());
    } else {
      context.log.info("the run has already ended");
    }

    const Value results = run.read_results();
    if (results.at("status") != "completed")
      throw Failure(fmt::format("{} ended without its held-out score: see its log.txt", path_));
    const bool needs_trust = resolve_config(load_layers({run.config()}, {})).needs_trust();
    context.print(results, summarize_run({.results = results, .needs_trust = needs_trust},
                                         context.command_line.front()) +
                               "\n");
    return 0;
  }

 private:
  std::string path_;
};

}  // namespace

std::unique_ptr<Command> make_stop_command() { return std::make_unique<StopCommand>(); }

}  // namespace rltrain
