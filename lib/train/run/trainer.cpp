#include "train/run/trainer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "net/torch_module.hpp"
#include "train/loop/coordinator.hpp"
#include "train/loop/deadline.hpp"
#include "train/loop/supervisor.hpp"
#include "train/setup/model.hpp"

namespace rltrain {
namespace {

/// One process's share of a run.
struct Training {
  Training(RunInit start, const RunContext& context)
      : plan(std::move(start.plan)),
        directory(std::move(start.directory)),
        model(load_model(plan, start.checkpoint)),
        group(plan.config.sync->create(
            {model, context.communicator, {start.checkpoint.step, plan.config.run.steps}})) {
    const std::size_t count = plan.config.sync->workers;
    for (std::size_t local_index = 0; local_index < count; ++local_index) {
      workers.push_back(std::make_unique<Worker>(
          plan, *group, local_index, context.communicator.rank() * count + local_index));
      if (!start.checkpoint.history.is_null())
        workers.back()->persist(Archive::loading_from(start.checkpoint.tensors));
    }
    if (!directory) return;
    // Before the journal rolls the directory back, so that a failure to start costs nothing.
    Heartbeat& heartbeat = workers.front()->heartbeat;
    RunController::Evaluators evaluators = RunController::start_evaluators(plan, heartbeat);
    Value provenance = context.provenance;
    provenance.set("ranks", context.communicator.size());
    if (plan.architecture.backend() == Backend::torch)
      provenance.set("libtorch", torch_module().version);
    writer.emplace(plan, *directory, start.checkpoint, provenance);
    context.log.copy_to(directory->log());
    if (!start.checkpoint.history.is_null() && !workers.front()->resumes_episodes()) {
      context.log.warn(
          fmt::format("the state of {} cannot be saved, so its episodes restart, and this is no "
                      "longer exactly the unbroken run",
                      plan.config.env->id));
    }
    controller.emplace(plan, model, std::move(evaluators), *writer, context.log, heartbeat,
                       context.communicator.size());
  }

  Plan plan;
  std::optional<RunDirectory> directory;
  Model model;
  std::unique_ptr<SyncGroup> group;
  Workers workers;
  std::optional<RunWriter> writer;
  std::optional<RunController> controller;
  std::optional<Coordinator> coordinator;
};

std::shared_ptr<Training> set_up(RunInit start, const RunContext& context) {
  const Deadline deadline(startup_timeout(start.plan.config), "to set up");
  auto training = std::make_shared<Training>(std::move(start), context);
  Heartbeat heartbeat;
  double ready = 1;
  context.communicator.sum(std::span(&ready, 1), heartbeat);
  training->coordinator.emplace(training->plan.config, context.communicator, training->workers,
                                context.requests,
                                training->controller ? &*training->controller : nullptr);
  return training;
}

std::vector<Job> jobs_of(const std::shared_ptr<Training>& training,
                         const Communicator& communicator) {
  const std::string where =
      communicator.size() > 1 ? fmt::format(" on rank {}", communicator.rank()) : "";
  std::vector<Job> jobs;
  for (const auto& worker : training->workers) {
    jobs.push_back({fmt::format("worker {}{}", worker->index(), where), &worker->heartbeat,
                    [training, own = worker.get()] { training->coordinator->work(*own); }});
  }
  return jobs;
}

void try_to_log(RunWriter& writer, std::span<const Distribution> distributions) {
  try {
    writer.log_distributions(distributions);
  } catch (const Failure&) {
    return;  // The first failure is the one to tell.
  }
}

}  // namespace

RunResult train(RunInit start, const RunContext& context) {
  context.requests.is_heeded = true;
  const std::shared_ptr<Training> training = set_up(std::move(start), context);
  const Config& config = training->plan.config;
  Coordinator& coordinator = *training->coordinator;
  std::optional<RunWriter>& writer = training->writer;
  bool has_announced_stop = false;
  try {
    supervise(
        jobs_of(training, context.communicator), context.communicator, config.sync->timeout, [&] {
          coordinator.check_clocks();
          if (context.requests.signal != 0 && writer && !std::exchange(has_announced_stop, true)) {
            context.log.info(
                "stopping once this round or evaluation ends; a second signal exits at once");
          }
          if (context.show)
            context.show({{coordinator.step(), config.run.steps},
                          training->workers.front()->recent_return()});
        });
  } catch (const Failure& failure) {
    if (!writer) throw;
    // They may show why it diverged. Only a worker that has returned can be asked for them.
    if (training.use_count() == 1)
      try_to_log(*writer, training->workers.front()->summarizer.take());
    writer->fail(failure.what());
    return {.results = writer->document(), .error = writer->results().error};
  }
  return {.results = writer ? writer->document() : Value(),
          .signal = coordinator.signal(),
          .needs_trust = config.names_foreign_code()};
}

double startup_timeout(const Config& config) { return std::max(config.sync->timeout, 30.0); }

}  // namespace rltrain
