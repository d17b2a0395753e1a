#include "train/run/trainer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "base/os/crash_note.hpp"
#include "base/os/home_thread.hpp"
#include "env/gymnasium/interpreters.hpp"
#include "net/torch_module.hpp"
#include "sync/remote_tensors.hpp"
#include "train/back_translation/back_translator.hpp"
#include "train/back_translation/speaker.hpp"
#include "train/collect/matchmaker.hpp"
#include "train/collect/offline_source.hpp"
#include "train/collect/queue_source.hpp"
#include "train/loop/coordinator.hpp"
#include "train/loop/deadline.hpp"
#include "train/loop/supervisor.hpp"
#include "train/run/hooks.hpp"
#include "train/setup/model.hpp"
#include "train/setup/opponent.hpp"
#include "train/tracking/trackers.hpp"

namespace rltrain {
namespace {

/// One process's part of a run.
struct Training {
  Training(RunInit init, const RunContext& context)
      : plan(std::move(init.plan)),
        directory(std::move(init.directory)),
        models(load_models(plan, init.checkpoint)) {
    for (Model& model : models) {
      groups.push_back(plan.config.sync->create(
          {model, context.communicator, {init.checkpoint.step, plan.config.run.steps}}));
    }
    if (plan.config.self_play) start_pool(init.checkpoint);
    start_workers(context.communicator.rank());
    // The evaluators start before the writer rolls the directory back, so that an environment that
    // fails to start leaves the run as it was.
    Scorer::Evaluators evaluators;
    if (directory) evaluators = Scorer::start_evaluators(plan, workers.front()->heartbeat);
    InterpreterPool::close_idle();
    if (!init.checkpoint.history.is_null())
      load_workers(init.checkpoint.tensors, context.communicator);
    if (directory) start_controller(init.checkpoint, std::move(evaluators), context);
    warn_of_restarts(context.log);
  }

  void warn_of_restarts(Log& log) const {
    for (const auto& worker : workers) {
      const std::string cause = worker->source().restart_cause();
      if (cause.empty()) continue;
      return log.warn(cause +
                      "; its episodes restart, and this is no longer exactly the unbroken run");
    }
  }

  void start_pool(const Checkpoint& checkpoint) {
    pool = std::make_unique<OpponentPool>(plan, models.front());
    if (!checkpoint.history.is_null()) pool->persist(Archive::loading_from(checkpoint.tensors));
  }

  void start_workers(std::size_t rank) {
    const std::size_t count = plan.config.sync->learners();
    for (std::size_t local_index = 0; local_index < count; ++local_index) {
      const std::size_t index = rank * count + local_index;
      const auto build = [&] {
        workers.push_back(
            std::make_unique<Worker>(plan, models, groups, local_index, index,
                                     std::bind_front(&Training::make_source, this, index)));
      };
      count > 1 ? void(homes.emplace_back(build)) : build();
    }
  }

  std::unique_ptr<ExperienceSource> make_source(std::size_t index, WorkerContext worker,
                                                Recorder& recorder) {
    if (plan.config.is_offline()) return std::make_unique<OfflineSource>(plan, index);
    if (!plan.config.sync->has_actors()) return make_collector(index, worker, recorder);
    auto source = std::make_unique<QueueSource>(plan, models, worker, recorder,
                                                std::bind_front(&Training::make_collector, this));
    queue = source.get();
    return source;
  }

  std::unique_ptr<Collector> make_collector(std::size_t index, WorkerContext worker,
                                            Recorder& recorder) const {
    return std::make_unique<Collector>(plan, index, worker, recorder,
                                       std::bind_front(&Training::make_collector_hook, this));
  }

  std::unique_ptr<CollectorHook> make_collector_hook(Runner& runner, Seed seed,
                                                     WorkerContext worker,
                                                     Recorder& recorder) const {
    if (pool) return std::make_unique<Matchmaker>(plan, *pool, runner, worker.threads);
    if (!plan.speaker) return nullptr;
    return std::make_unique<BackTranslator>(plan, runner, seed / "back-translation",
                                            worker.heartbeat, recorder);
  }

  /// Only the root's `tensors` hold the workers' states. The other ranks fetch theirs from the
  /// root.
  void load_workers(Tensors tensors, Communicator& communicator) {
    Heartbeat heartbeat;
    if (!communicator.is_root()) tensors.merge(borrow_tensors(communicator, 0, heartbeat));
    for (const auto& worker : workers) worker->persist(Archive::loading_from(tensors));
    if (!communicator.is_root()) return release_tensors(communicator, 0, heartbeat);

    for (std::size_t rank = 1; rank < communicator.size(); ++rank) {
      Tensors theirs;
      std::ranges::copy_if(tensors, std::inserter(theirs, theirs.end()), [&](const auto& tensor) {
        return is_state_of(tensor.first, {rank * workers.size(), workers.size()});
      });
      serve_tensors(theirs, communicator, rank, heartbeat);
    }
  }

  void start_controller(const Checkpoint& checkpoint, Scorer::Evaluators evaluators,
                        const RunContext& context) {
    Heartbeat& heartbeat = workers.front()->heartbeat;
    Value provenance = context.provenance;
    provenance.set("ranks", context.communicator.size());
    if (plan.any_architecture().backend() == Backend::torch)
      provenance.set("libtorch", torch_module().version);
    if (plan.speaker) provenance.set("speaker", plan.speaker->identity());
    if (plan.opponent) provenance.set("opponent", plan.opponent->identity);
    writer.emplace(plan, *directory, checkpoint, provenance);
    context.log.copy_to(directory->log());

    scorer.emplace(plan, models, std::move(evaluators), *writer, context.log, context.requests);
    const auto publish = [this, &heartbeat](const RunStats& stats) {
      heartbeat.beat();
      writer->update(stats);
    };
    const EventSchedule schedule(plan.config, context.communicator.size());
    controller.emplace(
        schedule, models, writer->results().stats, writer->handled_step(), publish,
        make_hooks({plan, schedule, models, pool.get(), *scorer, *writer, context.log}));
  }

  Plan plan;
  std::optional<RunDirectory> directory;
  Models models;
  std::vector<std::unique_ptr<SyncGroup>> groups;  // One for each model.
  std::unique_ptr<OpponentPool> pool;              // Null without self-play.
  std::deque<HomeThread> homes;
  Workers workers;
  QueueSource* queue = nullptr;  // The learner's source under `actor_learner`; otherwise null.
  std::optional<RunWriter> writer;
  std::optional<Scorer> scorer;
  std::optional<RunController> controller;
  std::optional<Coordinator> coordinator;
  std::atomic<bool> has_learner_finished = false;
};

std::shared_ptr<Training> set_up(RunInit init, const RunContext& context) {
  const Deadline deadline(startup_timeout(init.plan.config), "to set up");
  auto training = std::make_shared<Training>(std::move(init), context);
  Heartbeat heartbeat;
  double ready = 1;
  context.communicator.sum(std::span(&ready, 1), heartbeat);
  training->coordinator.emplace(
      training->plan.config, context.communicator, training->workers, context.requests,
      training->controller ? &*training->controller : nullptr, training->pool.get());
  return training;
}

std::vector<Job> learner_and_actors(const std::shared_ptr<Training>& training) {
  Worker* const learner = training->workers.front().get();
  std::vector<Job> jobs{{"the learner", &learner->heartbeat, [training, learner] {
                           training->coordinator->work(*learner);
                           training->has_learner_finished = true;
                           training->queue->close();
                         }}};
  for (std::size_t actor = 0; actor < training->plan.config.sync->workers; ++actor) {
    jobs.push_back(
        {fmt::format("actor {}", actor), &training->queue->heartbeat(actor),
         [training, actor] { training->queue->act(actor); },
         [training, actor](const std::string& cause) { training->queue->fail(actor, cause); }});
  }
  return jobs;
}

std::vector<Job> jobs_of(const std::shared_ptr<Training>& training,
                         const Communicator& communicator) {
  if (training->queue != nullptr) return learner_and_actors(training);
  const std::string where =
      communicator.size() > 1 ? fmt::format(" on rank {}", communicator.rank()) : "";
  std::vector<Job> jobs;
  for (const auto& worker : training->workers) {
    jobs.push_back({fmt::format("worker {}{}", worker->index(), where), &worker->heartbeat,
                    [training, self = worker.get()] { training->coordinator->work(*self); }});
  }
  return jobs;
}

void try_to_log(RunWriter& writer, std::span<const NamedHistogram> histograms) {
  try {
    writer.log_histograms(histograms);
  } catch (const Failure&) {
    return;  // The run's first failure is the one to report.
  }
}

/// A mistake in a torch layer or in a Python environment can be mended, and the run then resumed.
/// An exact resume from before it would only meet it again.
bool blames_python(const Training& training) {
  const Config& config = training.plan.config;
  const auto was_in_environment = [](const auto& worker) {
    return worker->heartbeat.external_code() != nullptr;
  };
  return !config.network.foreign_code().empty() ||
         (config.env->is_remote() && std::ranges::any_of(training.workers, was_in_environment));
}

void try_to_save(Training& training, Log& log) try {
  if (training.coordinator->save_interrupted_round()) log.info("saved a checkpoint to resume from");
} catch (const std::exception& error) {
  log.warn(fmt::format("no checkpoint of the failed round could be saved: {}", error.what()));
}

RunResult record_failure(const std::shared_ptr<Training>& training, const Failure& failure,
                         Log& log) {
  std::optional<RunWriter>& writer = training->writer;
  // The pending histograms may show why training diverged. They are safe to read only if every
  // worker's thread has returned.
  if (training.use_count() == 1) try_to_log(*writer, training->workers.front()->take_histograms());
  if (training.use_count() == 1 && blames_python(*training)) try_to_save(*training, log);
  writer->fail(failure.what());
  return {.results = writer->document(), .error = writer->results().error};
}

/// Calls `tick` often, on this thread.
RunResult supervise_training(const std::shared_ptr<Training>& training, const RunContext& context,
                             const std::function<void()>& tick) {
  const Config& config = training->plan.config;
  Coordinator& coordinator = *training->coordinator;
  std::optional<RunWriter>& writer = training->writer;
  bool has_announced_stop = false;
  try {
    // The calling program may sit in a debugger, or in a long callback.
    const double timeout = caller() != nullptr ? INFINITY : config.sync->timeout;
    supervise(jobs_of(training, context.communicator), context.communicator, timeout, [&] {
      tick();
      coordinator.check_clocks();
      if (context.requests.signal != 0 && writer && !std::exchange(has_announced_stop, true)) {
        context.log.info(fmt::format(
            "stopping once {}; a second signal exits at once",
            training->queue != nullptr ? "the actors have filled their queue" : "this round ends"));
      }
      if (context.show)
        context.show({{coordinator.step(), config.run.steps},
                      training->workers.front()->source().recent_return()});
    });
  } catch (const Failure& failure) {
    if (!writer) throw;
    if (!training->has_learner_finished) return record_failure(training, failure, context.log);
    context.log.warn(fmt::format("beyond the run's last step, {}", failure.what()));
  }
  return {.results = writer ? writer->document() : Value(),
          .signal = coordinator.signal(),
          .needs_trust = config.needs_trust()};
}

}  // namespace

RunResult train(RunInit init, const RunContext& context) {
  constexpr double hurried_wait = 5;
  context.requests.defers_signals = true;
  const std::shared_ptr<Training> training = set_up(std::move(init), context);
  if (!training->directory) return supervise_training(training, context, [] {});

  const RunDirectory& directory = *training->directory;
  const CrashNote crash_note(directory.lock_file());
  Trackers trackers(training->plan.config, directory, context.log);
  RunResult result = supervise_training(training, context, [&] {
    trackers.poll();
    std::error_code unreadable;
    if (std::filesystem::exists(directory.stop_request(), unreadable))
      context.requests.finish = true;
  });
  trackers.finish(result.signal != 0 ? hurried_wait : Trackers::usual_wait);
  return result;
}

double startup_timeout(const Config& config) { return std::max(config.sync->timeout, 30.0); }

}  // namespace rltrain
