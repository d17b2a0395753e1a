#include "training.hpp"

#include <csignal>

#include "base/error.hpp"
#include "provenance.hpp"
#include "signals.hpp"
#include "terminal/progress_bar.hpp"
#include "terminal/summary.hpp"
#include "train/loop/deadline.hpp"

namespace rltrain {

int execute_training(CommandContext& context,
                     const std::function<RunResult(const RunContext&)>& launch) {
  Requests& requests = listen_for_signals();
  {
    const Deadline deadline(SyncOptions::default_timeout, "to join");
    context.communicator = join_ranks();
  }
  Communicator& communicator = *context.communicator;
  RunContext run_context{context.log, communicator, requests, provenance(context.command_line)};
  if (context.log.is_terminal() && communicator.is_root())
    run_context.show = ProgressBar(context.log);

  const RunResult result = launch(run_context);
  context.log.status("");
  if (result.error) {
    context.print(result.results, "");
    throw Failure(*result.error);
  }
  if (communicator.is_root()) {
    const std::string summary = summarize_run(result, context.command_line.front());
    context.log.record(summary);
    try {
      context.print(result.results, draw_learning_curve(result.results) + summary + "\n");
    } catch (const Failure&) {
      if (result.signal != SIGHUP) throw;  // After SIGHUP, the terminal is expected to be gone.
    }
  }

  const Deadline deadline(10, "to finish");
  Heartbeat heartbeat;
  communicator.finish(heartbeat);
  return result.signal == 0 ? 0 : 128 + result.signal;
}

}  // namespace rltrain
