// The processes of one run. Without a launcher there is just this one.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/heartbeat.hpp"

namespace rltrain {

/// Rank 0 is the root. Every method is safe from any thread.
class Communicator {
 public:
  struct Note {
    std::size_t from;
    std::string text;
  };

  virtual ~Communicator() = default;

  virtual std::size_t rank() const = 0;
  virtual std::size_t size() const = 0;
  bool is_root() const { return rank() == 0; }

  // Collectives: one thread of every rank calls them, in the same order. They block in
  // `wait_until`. `sum` is an all-reduce.

  virtual void sum(std::span<float> values, Heartbeat& heartbeat) = 0;
  virtual void sum(std::span<double> values, Heartbeat& heartbeat) = 0;
  /// Every rank gets the root's bytes.
  virtual void broadcast(std::string& bytes, Heartbeat& heartbeat) = 0;
  /// The root gets every rank's bytes, in order; the others get none.
  virtual std::vector<std::string> gather(const std::string& bytes, Heartbeat& heartbeat) = 0;
  /// Shuts communication down. It must be the last collective.
  virtual void finish(Heartbeat& heartbeat) = 0;

  // Point to point: each `send` must be matched by a `receive`. Both block in `wait_until`.
  virtual void send(std::size_t to, std::string_view bytes, Heartbeat& heartbeat) = 0;
  virtual std::string receive(std::size_t from, Heartbeat& heartbeat) = 0;

  // Non-blocking messages.

  /// Tells the other ranks that one more rollout has ended on this rank.
  virtual void announce_rollout() = 0;
  /// The total number of announcements received from other ranks.
  virtual std::int64_t rollouts_elsewhere() = 0;
  virtual void send_note(std::size_t to, const std::string& text) = 0;
  virtual std::optional<Note> receive_note() = 0;

  /// Ends every rank with this exit status.
  [[noreturn]] virtual void abort(int status) = 0;
};

std::unique_ptr<Communicator> make_solo_communicator();

/// The number of processes that mpiexec or srun says it started; 1 without a launcher.
std::size_t launched_ranks();

/// Slurm also sets its task count for a shell in a job step, as in `srun -n 4 --pty bash`, so a
/// single process started there looks like a rank. This unsets the count if it is the only sign of
/// a launcher and `asks_for_ranks` returns false. If `asks_for_ranks` throws because this process
/// cannot tell, only Slurm's first task unsets the count.
void disregard_slurm_unless(const std::function<bool()>& asks_for_ranks);

/// Whether this environment variable could make a process believe that it is a rank.
bool is_launcher_variable(std::string_view name);

/// Loads MPI if the launcher started several ranks, and blocks without a timeout until all have
/// joined.
std::unique_ptr<Communicator> join_ranks();

/// What the MPI module exports. The caller owns the result.
using MakeMpiCommunicator = Communicator*();

}  // namespace rltrain
