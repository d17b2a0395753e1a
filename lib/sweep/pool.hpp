#pragma once

#include <deque>
#include <list>

#include "base/child.hpp"
#include "base/log.hpp"
#include "sweep/ledger.hpp"

namespace rltrain {

/// Runs legs as child processes, and records how each ends.
class Pool {
 public:
  /// At most `jobs` at once; if unset, as many as have a core for each of their workers.
  Pool(const SweepDesign& design, Ledger& ledger, std::optional<std::size_t> jobs, Log& log);

  void enqueue(const std::vector<Leg>& legs) { queue_.assign(legs.begin(), legs.end()); }
  /// Starts what fits, waits a moment, and records what has ended. A leg that another process is
  /// running stays queued until that one has recorded it or died.
  void turn();
  /// Legs that are queued or running.
  std::size_t unfinished() const { return queue_.size() + running_.size(); }
  /// Asks the children to checkpoint and stop, and waits for them.
  void stop();

 private:
  struct Running {
    Running(const Leg& leg, File claim, Child::Launch launch);

    Leg leg;
    File claim;
    Child child;
  };

  bool has_room_for(const Leg& leg) const;
  void start_what_fits();
  Names command_for(const Leg& leg) const;
  void wait();
  void record(const Running& ended, int status);

  const SweepDesign& design_;
  Ledger& ledger_;
  Log& log_;
  std::optional<std::size_t> jobs_;
  std::size_t cores_;
  Path program_;
  Names environment_;
  std::deque<Leg> queue_;
  std::list<Running> running_;
};

}  // namespace rltrain
