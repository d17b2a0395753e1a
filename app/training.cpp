#include "training.hpp"

#include "base/error.hpp"
#include "provenance.hpp"
#include "signals.hpp"
#include "terminal/progress_bar.hpp"
#include "terminal/summary.hpp"
#include "train/deadline.hpp"

namespace rltrain {

int execute_training(Context& context,
                     const std::function<Conclusion(const Surroundings&)>& launch) {
  Requests& requests = listen_for_signals();
  {
    const Deadline deadline(SyncOptions::default_timeout, "to join");
    context.world = join_world();
  }
  World& world = *context.world;
  Surroundings surroundings{context.log, world, requests, provenance(context.command_line)};
  if (context.log.is_terminal() && world.is_root()) surroundings.show = ProgressBar(context.log);

  const Conclusion conclusion = launch(surroundings);
  context.log.status("");
  if (conclusion.error) {
    context.print(conclusion.results, "");
    throw Failure(*conclusion.error);
  }
  if (world.is_root()) {
    const std::string summary = summarize_run(conclusion, context.command_line.front());
    context.log.record(summary);
    context.print(conclusion.results, draw_learning_curve(conclusion.results) + summary + "\n");
  }

  const Deadline deadline(10, "to finish");
  Heartbeat heartbeat;
  world.finish(heartbeat);
  return conclusion.signal == 0 ? 0 : 128 + conclusion.signal;
}

}  // namespace rltrain
