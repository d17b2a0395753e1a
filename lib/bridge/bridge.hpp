// A Python process that runs the user's code, and answers requests over a socket.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/os/file.hpp"
#include "base/os/subprocess.hpp"
#include "base/value.hpp"

namespace rltrain {

class Bridge {
 public:
  /// The program that the process runs.
  struct Service {
    std::string key;      // The config's key for the interpreter.
    std::string package;  // What the interpreter must have.
    /// Each comes after the modules that it imports, and the last has the class Server.
    Names modules;
  };

  enum class Request : char {
    // For torch layers.
    define_module = 'D',
    initialize_module = 'I',
    forward = 'F',
    backward = 'B',
    release_node = 'R',
    // For environments.
    preload = 'w',
    survey = 'u',
    open = 'o',
    select_batch = 'b',
    set_layout = 'l',
    reset = 'r',
    step = 's',
    truncate = 't',
    metrics = 'm',
    compute_rewards = 'g',
    render_state = 'p',
    encode_video = 'd',
    save = 'v',
    load = 'a',
    restore = 'e',
    rewind = 'z',
    // For the caller's callback.
    event = 'E',
    take_policy = 'P',
    quit = 'q'
  };

  /// `python` is a path, or a name on PATH. Throws KeyError if there is no such program.
  Bridge(const Service& service, const std::string& python, double timeout);
  /// To the Python process that started this one, through descriptors that it has passed on.
  Bridge(Descriptor socket, Descriptor memory);
  /// Waits for the environments to close, and warns if the process must be killed instead.
  ~Bridge();

  /// Asks the process to close its environments and exit, so that several can do so at once.
  void start_closing();

  /// An empty in-memory file (memfd) that the Python process also has open.
  int memory() const { return memory_.number(); }

  /// Drops the answers to any earlier requests.
  void send(Request request, std::string_view payload);
  /// The answer to the last request, valid until the next call. Throws KeyError if Python finds the
  /// config wrong, and Failure if it raises, dies or stalls.
  std::string_view receive();
  std::string_view ask(Request request, std::string_view payload = "") {
    send(request, payload);
    return receive();
  }

 private:
  /// The next whole answer, after logging any notices before it.
  std::string_view read_answer();
  void transmit(std::string_view bytes);
  void read_until(std::size_t size);
  void wait_for(short event);

  double timeout_;
  double limit_;  // The timeout of the current request.
  double waited_ = 0;
  std::size_t unanswered_ = 0;  // Requests that await an answer.
  bool is_starting_ = false;    // The current request imports or makes an environment.
  bool is_closing_ = false;
  bool is_broken_ = false;  // The process has died, stalled or sent nonsense.
  Descriptor memory_;
  std::optional<Descriptor> socket_;
  std::optional<Subprocess> child_;  // Unset for the caller.
  std::string outgoing_;
  std::string incoming_;
  std::size_t received_ = 0;  // The valid bytes in `incoming_`.
  std::size_t consumed_ = 0;  // The size of the last message read, at the front of `incoming_`.
};

/// The program that called `rltrain.train` with an instance or a callback, or else null. The first
/// call must come before any other thread or process starts.
Bridge* caller();

}  // namespace rltrain
