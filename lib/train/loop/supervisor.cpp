#include "train/loop/supervisor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "base/error.hpp"
#include "metrics/phase_clock.hpp"
#include "sync/round_queue.hpp"

namespace rltrain {
namespace {

using Seconds = std::chrono::duration<double>;

/// How long aborted threads get to unwind. A thread still in a long step is then detached.
constexpr Seconds grace_period{0.5};
/// How long one rank may need to end all the others.
constexpr Seconds time_to_abort{5};

class Threads {
 public:
  explicit Threads(const std::vector<Job>& jobs) {
    shared_->is_done.resize(jobs.size());
    try {
      for (const Job& job : jobs) threads_.emplace_back(run, shared_, threads_.size(), job);
    } catch (const std::system_error& error) {
      const std::scoped_lock lock(shared_->mutex);
      shared_->is_done.resize(threads_.size());
      shared_->failure =
          fmt::format("cannot start {}: {}", jobs[threads_.size()].name, error.what());
    }
  }

  ~Threads() {
    std::unique_lock lock(shared_->mutex);
    shared_->changed.wait_for(lock, grace_period, [this] { return all_done(); });
    const std::vector<bool> is_done = shared_->is_done;
    lock.unlock();
    for (std::size_t i = 0; i < threads_.size(); ++i)
      is_done[i] ? threads_[i].join() : threads_[i].detach();
  }

  /// Returns whether all are done. Throws the first failure.
  bool wait(Seconds limit) {
    std::unique_lock lock(shared_->mutex);
    shared_->changed.wait_for(lock, limit, [this] { return shared_->failure || all_done(); });
    if (shared_->failure) throw Failure(*shared_->failure);
    return all_done();
  }

  bool is_done(std::size_t index) const {
    const std::scoped_lock lock(shared_->mutex);
    return shared_->is_done[index];
  }

 private:
  struct Shared {
    std::mutex mutex;
    std::condition_variable changed;
    std::vector<bool> is_done;
    std::optional<std::string> failure;
  };

  static void run(const std::shared_ptr<Shared>& shared, std::size_t index, const Job& job) {
    std::optional<std::string> failure;
    try {
      job.work();
    } catch (const Aborted&) {
      // Another job or rank failed first, and that failure is the one to report.
    } catch (const ActorFailure& error) {
      failure = error.what();
    } catch (const std::bad_alloc&) {
      failure = job.name + ": out of memory";
    } catch (const std::exception& error) {
      failure = fmt::format("{}: {}", job.name, error.what());
    }
    if (failure && job.on_failure) job.on_failure(*std::exchange(failure, std::nullopt));
    const std::scoped_lock lock(shared->mutex);
    shared->is_done[index] = true;
    if (!shared->failure) shared->failure = failure;
    shared->changed.notify_all();
  }

  bool all_done() const { return std::ranges::count(shared_->is_done, false) == 0; }

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  std::vector<std::thread> threads_;
};

/// Names the environment and step if the worker is inside an environment call; otherwise empty.
std::string describe_location(const Heartbeat& heartbeat) {
  const char* host = heartbeat.external_code();
  return host != nullptr ? fmt::format(" in {} at step {}", host, heartbeat.step()) : "";
}

/// Detects stalled jobs and ranks. Ranks send empty notes as heartbeats: the root watches all the
/// others, and they watch the root.
class Watchdog {
 public:
  Watchdog(const std::vector<Job>& jobs, Communicator& communicator, double timeout)
      : jobs_(jobs),
        communicator_(communicator),
        timeout_(timeout),
        beats_(jobs.size()),
        job_silences_(jobs.size()) {
    for (std::size_t rank = 1; communicator.is_root() && rank < communicator.size(); ++rank)
      rank_silences_[rank] = 0;
    if (!communicator.is_root()) rank_silences_[0] = 0;
  }

  Seconds interval() const { return Seconds(std::min(0.02, timeout_ / 10)); }

  /// Throws Failure if a job or a rank has stalled, or another rank has failed.
  void check(const Threads& threads) {
    // The elapsed time is capped, so that suspending the whole process does not count as a stall.
    const Clock::time_point now = Clock::now();
    const double elapsed =
        std::min(seconds_between(std::exchange(checked_at_, now), now), 4 * interval().count());
    for (std::size_t i = 0; i < jobs_.size(); ++i) {
      const std::uint64_t beats = jobs_[i].heartbeat->count();
      const bool has_beaten = std::exchange(beats_[i], beats) != beats;
      if (has_beaten || threads.is_done(i)) job_silences_[i] = 0;
      if ((job_silences_[i] += elapsed) >= timeout_) give_up_on(jobs_[i]);
    }
    if (communicator_.size() > 1) check_ranks(elapsed);
  }

 private:
  void check_ranks(double elapsed) {
    if ((since_note_ += elapsed) >= std::min(timeout_ / 8, 1.0)) {
      since_note_ = 0;
      for (const auto& [rank, silence] : rank_silences_) communicator_.send_note(rank, "");
    }
    while (const auto note = communicator_.receive_note()) {
      if (!note->text.empty()) throw Failure(note->text);
      rank_silences_[note->from] = 0;
    }
    // Only rank 1 reports a silent root. Higher ranks give up later, in case the launcher cannot
    // reach them to end them.
    const double limit = timeout_ + (communicator_.rank() > 1 ? time_to_abort.count() : 0);
    for (auto& [rank, silence] : rank_silences_) {
      if ((silence += elapsed) >= limit)
        throw Failure(describe_stall(fmt::format("rank {}", rank), ""));
    }
  }

  void give_up_on(const Job& job) const {
    const std::string cause = describe_stall(job.name, describe_location(*job.heartbeat));
    if (!job.on_failure) throw Failure(cause);
    job.heartbeat->abort();
    job.on_failure(cause);
  }

  std::string describe_stall(const std::string& name, const std::string& location) const {
    return fmt::format("{} has stalled{}: no sign of life for {} s (sync.timeout)", name, location,
                       timeout_);
  }

  const std::vector<Job>& jobs_;
  Communicator& communicator_;
  double timeout_;
  Clock::time_point checked_at_ = Clock::now();
  std::vector<std::uint64_t> beats_;
  std::vector<double> job_silences_;
  std::map<std::size_t, double> rank_silences_;
  double since_note_ = 0;
};

/// Sends a failure's cause to the root, and polls MPI for long enough to deliver it.
void report_to_root(Communicator& communicator, const std::string& cause) {
  communicator.send_note(0, cause);
  for (int turn = 0; turn < 20; ++turn) {
    communicator.receive_note();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

}  // namespace

void supervise(std::vector<Job> jobs, Communicator& communicator, double timeout,
               const std::function<void()>& tick) {
  Watchdog watchdog(jobs, communicator, timeout);
  Threads threads(jobs);
  try {
    while (!threads.wait(watchdog.interval())) {
      watchdog.check(threads);
      tick();
    }
  } catch (const std::exception& error) {
    if (!communicator.is_root()) report_to_root(communicator, error.what());
    for (const Job& job : jobs) job.heartbeat->abort();
    throw;
  }
}

}  // namespace rltrain
