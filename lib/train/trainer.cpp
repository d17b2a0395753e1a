#include "train/trainer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "net/torch_module.hpp"
#include "train/coordinator.hpp"
#include "train/deadline.hpp"
#include "train/model.hpp"
#include "train/supervisor.hpp"

namespace rltrain {
namespace {

/// One process's share of a run.
struct Training {
  Training(Start start, const Surroundings& around)
      : plan(std::move(start.plan)),
        directory(std::move(start.directory)),
        model(load_model(plan, start.checkpoint)),
        group(plan.config.sync->create(
            {model, around.world, {start.checkpoint.step, plan.config.run.steps}})) {
    const std::size_t count = plan.config.sync->workers;
    for (std::size_t seat = 0; seat < count; ++seat) {
      workers.push_back(
          std::make_unique<Worker>(plan, *group, seat, around.world.rank() * count + seat));
      if (!start.checkpoint.history.is_null())
        workers.back()->persist(Archive::loading_from(start.checkpoint.tensors));
    }
    if (!directory) return;
    // Before the journal rolls the directory back, so that a failure to start costs nothing.
    Heartbeat& heartbeat = workers.front()->heartbeat;
    Chair::Evaluators evaluators = Chair::start_evaluators(plan, heartbeat);
    Value provenance = around.provenance;
    provenance.set("ranks", around.world.size());
    if (plan.architecture.backend() == Backend::torch)
      provenance.set("libtorch", torch_module().version);
    journal.emplace(plan, *directory, start.checkpoint, provenance);
    around.log.copy_to(directory->log());
    if (!start.checkpoint.history.is_null() && !workers.front()->resumes_episodes()) {
      around.log.warn(
          fmt::format("the state of {} cannot be saved, so its episodes restart, and this is no "
                      "longer exactly the unbroken run",
                      plan.config.env->id));
    }
    chair.emplace(plan, model, std::move(evaluators), *journal, around.log, heartbeat,
                  around.world.size());
  }

  Plan plan;
  std::optional<RunDirectory> directory;
  Model model;
  std::unique_ptr<SyncGroup> group;
  Workers workers;
  std::optional<Journal> journal;
  std::optional<Chair> chair;
  std::optional<Coordinator> coordinator;
};

std::shared_ptr<Training> set_up(Start start, const Surroundings& around) {
  const Deadline deadline(patience(start.plan.config), "to set up");
  auto training = std::make_shared<Training>(std::move(start), around);
  Heartbeat heartbeat;
  double ready = 1;
  around.world.sum(std::span(&ready, 1), heartbeat);
  training->coordinator.emplace(training->plan.config, around.world, training->workers,
                                around.requests, training->chair ? &*training->chair : nullptr);
  return training;
}

std::vector<Job> jobs_of(const std::shared_ptr<Training>& training, const World& world) {
  const std::string where = world.size() > 1 ? fmt::format(" on rank {}", world.rank()) : "";
  std::vector<Job> jobs;
  for (const auto& worker : training->workers) {
    jobs.push_back({fmt::format("worker {}{}", worker->index(), where), &worker->heartbeat,
                    [training, own = worker.get()] { training->coordinator->work(*own); }});
  }
  return jobs;
}

void try_to_log(Journal& journal, std::span<const Distribution> distributions) {
  try {
    journal.log_distributions(distributions);
  } catch (const Failure&) {
    return;  // The first failure is the one to tell.
  }
}

}  // namespace

Conclusion train(Start start, const Surroundings& surroundings) {
  surroundings.requests.is_heeded = true;
  const std::shared_ptr<Training> training = set_up(std::move(start), surroundings);
  const Config& config = training->plan.config;
  Coordinator& coordinator = *training->coordinator;
  std::optional<Journal>& journal = training->journal;
  bool has_announced_stop = false;
  try {
    supervise(jobs_of(training, surroundings.world), surroundings.world, config.sync->timeout, [&] {
      coordinator.check_clocks();
      if (surroundings.requests.signal != 0 && journal &&
          !std::exchange(has_announced_stop, true)) {
        surroundings.log.info(
            "stopping once this round or evaluation ends; a second signal exits at once");
      }
      if (surroundings.show)
        surroundings.show(
            {{coordinator.step(), config.run.steps}, training->workers.front()->recent_return()});
    });
  } catch (const Failure& failure) {
    if (!journal) throw;
    // They may show why it diverged. Only a worker that has returned can be asked for them.
    if (training.use_count() == 1)
      try_to_log(*journal, training->workers.front()->summarizer.take());
    journal->fail(failure.what());
    return {.results = journal->document(), .error = journal->results().error};
  }
  return {.results = journal ? journal->document() : Value(),
          .signal = coordinator.signal(),
          .needs_trust = config.names_foreign_code()};
}

double patience(const Config& config) { return std::max(config.sync->timeout, 30.0); }

}  // namespace rltrain
