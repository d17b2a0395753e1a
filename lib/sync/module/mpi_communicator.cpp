// The Communicator for MPI. Built as a loadable module: see base/os/module.hpp.
//
// No call here blocks inside MPI, where it could not be aborted and would look like a stall: each
// operation is started, then polled. Rollouts are counted by messages, because over TCP a one-sided
// counter blocks for as long as its owner computes.
#include <mpi.h>

#include <algorithm>
#include <cstdlib>
#include <list>
#include <mutex>

#include "base/error.hpp"
#include "sync/communicator.hpp"
#include "sync/wait.hpp"

namespace rltrain {
namespace {

enum Tag { rollout_tag, note_tag, bytes_tag };

/// MPI counts in ints, so longer data goes in pieces.
template <class T, class Send>
void in_chunks(std::span<T> items, Send send) {
  constexpr std::size_t longest = 1 << 27;
  for (std::size_t at = 0; at < items.size(); at += longest) {
    send(items.data() + at, static_cast<int>(std::min(longest, items.size() - at)));
  }
}

class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    if (provided < MPI_THREAD_SERIALIZED)
      throw Failure("this MPI cannot be called from several threads");
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    sent_.resize(size());
  }

  std::size_t rank() const override { return static_cast<std::size_t>(rank_); }
  std::size_t size() const override { return static_cast<std::size_t>(size_); }

  void sum(std::span<float> values, Heartbeat& heartbeat) override {
    sum(values, MPI_FLOAT, heartbeat);
  }
  void sum(std::span<double> values, Heartbeat& heartbeat) override {
    sum(values, MPI_DOUBLE, heartbeat);
  }

  void broadcast(std::string& bytes, Heartbeat& heartbeat) override {
    const auto from_root = [&](void* data, int count) {
      complete(heartbeat, [&](MPI_Request* request) {
        MPI_Ibcast(data, count, MPI_BYTE, 0, MPI_COMM_WORLD, request);
      });
    };
    std::size_t length = bytes.size();
    from_root(&length, sizeof length);
    bytes.resize(length);
    in_chunks(std::span(bytes), from_root);
  }

  std::vector<std::string> gather(const std::string& bytes, Heartbeat& heartbeat) override {
    if (!is_root()) {
      send(0, bytes, heartbeat);
      return {};
    }
    std::vector<std::string> all{bytes};
    while (all.size() < size()) all.push_back(receive(all.size(), heartbeat));
    return all;
  }

  void send(std::size_t to, std::string_view bytes, Heartbeat& heartbeat) override {
    const auto to_peer = [&](const void* data, int count) {
      complete(heartbeat, [&](MPI_Request* request) {
        MPI_Isend(data, count, MPI_BYTE, static_cast<int>(to), bytes_tag, MPI_COMM_WORLD, request);
      });
    };
    const std::size_t length = bytes.size();
    to_peer(&length, sizeof length);
    in_chunks(std::span(bytes), to_peer);
  }

  std::string receive(std::size_t from, Heartbeat& heartbeat) override {
    const auto from_peer = [&](void* data, int count) {
      complete(heartbeat, [&](MPI_Request* request) {
        MPI_Irecv(data, count, MPI_BYTE, static_cast<int>(from), bytes_tag, MPI_COMM_WORLD,
                  request);
      });
    };
    std::size_t length = 0;
    from_peer(&length, sizeof length);
    std::string bytes(length, '\0');
    in_chunks(std::span(bytes), from_peer);
    return bytes;
  }

  /// MPI must not be finalized with messages in flight, so each rank first learns how many messages
  /// were sent to it, and receives them all.
  void finish(Heartbeat& heartbeat) override {
    sum(std::span(sent_), heartbeat);
    wait_until(heartbeat, [&] {
      rollouts_elsewhere();
      receive_note();
      return static_cast<double>(received_) == sent_[rank()] && outbox_.empty();
    });
    MPI_Finalize();
  }

  void announce_rollout() override {
    const std::scoped_lock lock(mutex_);
    for (int to = 0; to < size_; ++to) {
      if (to != rank_) start_send(to, rollout_tag, "");
    }
  }

  std::int64_t rollouts_elsewhere() override {
    const std::scoped_lock lock(mutex_);
    while (try_receive(rollout_tag)) ++rollouts_;
    return rollouts_;
  }

  void send_note(std::size_t to, const std::string& text) override {
    const std::scoped_lock lock(mutex_);
    // Short enough to be sent eagerly, so that receiving it never waits for the sender.
    start_send(static_cast<int>(to), note_tag, text.substr(0, 2000));
  }

  std::optional<Note> receive_note() override {
    const std::scoped_lock lock(mutex_);
    return try_receive(note_tag);
  }

  [[noreturn]] void abort(int status) override {
    const std::scoped_lock lock(mutex_);
    MPI_Abort(MPI_COMM_WORLD, status);
    std::_Exit(status);
  }

 private:
  struct Outgoing {
    std::string text;
    MPI_Request request;
  };

  template <class Start>
  void complete(Heartbeat& heartbeat, Start start) {
    MPI_Request request;
    {
      const std::scoped_lock lock(mutex_);
      start(&request);
    }
    try {
      wait_until(heartbeat, [&] {
        const std::scoped_lock lock(mutex_);
        // Each test advances the operation by only one of its many stages.
        for (int test = 0; test < 16; ++test) {
          if (is_done(request)) return true;
        }
        return false;
      });
    } catch (const Aborted&) {
      // The operation cannot be cancelled and its buffer may now be freed, so MPI must not run
      // again.
      const std::scoped_lock lock(mutex_);
      is_abandoned_ = true;
      throw;
    }
  }

  template <class T>
  void sum(std::span<T> values, MPI_Datatype type, Heartbeat& heartbeat) {
    in_chunks(values, [&](T* data, int count) {
      complete(heartbeat, [&](MPI_Request* request) {
        MPI_Iallreduce(MPI_IN_PLACE, data, count, type, MPI_SUM, MPI_COMM_WORLD, request);
      });
    });
  }

  bool is_done(MPI_Request& request) const {
    int done = 0;
    if (!is_abandoned_) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    return done != 0;
  }

  void start_send(int to, Tag tag, std::string text) {
    if (is_abandoned_) return;
    Outgoing& message = outbox_.emplace_back(Outgoing{std::move(text), MPI_REQUEST_NULL});
    MPI_Isend(message.text.data(), static_cast<int>(message.text.size()), MPI_BYTE, to, tag,
              MPI_COMM_WORLD, &message.request);
    sent_[static_cast<std::size_t>(to)] += 1;
  }

  std::optional<Note> try_receive(Tag tag) {
    if (is_abandoned_) return std::nullopt;
    outbox_.remove_if([this](Outgoing& message) { return is_done(message.request); });
    int arrived = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &arrived, &status);
    if (arrived == 0) return std::nullopt;
    int length = 0;
    MPI_Get_count(&status, MPI_BYTE, &length);
    Note note{static_cast<std::size_t>(status.MPI_SOURCE),
              std::string(static_cast<std::size_t>(length), '\0')};
    MPI_Recv(note.text.data(), length, MPI_BYTE, status.MPI_SOURCE, tag, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    ++received_;
    return note;
  }

  int rank_ = 0;
  int size_ = 1;
  std::mutex mutex_;
  bool is_abandoned_ = false;
  std::list<Outgoing> outbox_;
  std::vector<double> sent_;  // Messages to each rank.
  std::int64_t received_ = 0;
  std::int64_t rollouts_ = 0;
};

}  // namespace

extern "C" Communicator* rltrain_make_mpi_communicator() { return new MpiCommunicator(); }

}  // namespace rltrain
