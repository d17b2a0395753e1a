#include "sync/round_queue.hpp"

#include <array>
#include <future>

#include "support/support.hpp"

namespace rltrain::testing {
namespace {

constexpr std::size_t actors = 3;

struct Question {
  std::size_t number = 0;
  std::array<std::size_t, actors> answers{};
};

/// Runs each actor on a thread. It answers with the question's number plus its own index.
class Actors {
 public:
  /// Actor 1 gives up at the question `last`.
  explicit Actors(RoundQueue<Question>& queue, std::size_t last = SIZE_MAX) : queue_(queue) {
    for (std::size_t actor = 0; actor < actors; ++actor)
      threads_.push_back(std::async(std::launch::async, &Actors::serve, this, actor, last));
  }
  ~Actors() { queue_.close(); }

 private:
  void serve(std::size_t actor, std::size_t last) try {
    Heartbeat heartbeat;
    queue_.serve(actor, heartbeat, [&](Question& question) {
      if (actor == 1 && question.number == last) throw Failure("actor 1 gave up");
      question.answers[actor] = question.number + actor;
    });
  } catch (const Failure& failure) {
    queue_.fail(actor, failure.what());
  }

  RoundQueue<Question>& queue_;
  std::vector<std::future<void>> threads_;
};

void fill_up(RoundQueue<Question>& queue, std::size_t& asked) {
  while (!queue.is_full()) queue.order([&](Question& question) { question.number = asked++; });
}

TEST_CASE("round queue: rounds come back whole and in order, at any capacity") {
  for (const std::size_t capacity : {1, 2, 7}) {
    RoundQueue<Question> queue(actors, capacity, {});
    const Actors threads(queue);
    Heartbeat heartbeat;
    std::size_t asked = 0, wrong = 0;
    for (std::size_t number = 0; number < 2000; ++number) {
      fill_up(queue, asked);
      if (queue.take(heartbeat).answers != std::array{number, number + 1, number + 2}) ++wrong;
    }
    CHECK(wrong == 0);
    CHECK(asked == 2000 + capacity - 1);
    CHECK(queue.wait_for_all(heartbeat));
    REQUIRE(queue.size() == capacity - 1);
    for (std::size_t i = 0; i < queue.size(); ++i) CHECK(queue[i].answers[2] == 2002 + i);
  }
}

TEST_CASE("round queue: the learner hears of a failed actor, and never gets its unfilled round") {
  RoundQueue<Question> queue(actors, 4, {});
  const Actors threads(queue, 10);
  Heartbeat heartbeat;
  std::size_t asked = 0, taken = 0;
  check_error(
      [&] {
        for (; taken < 100; ++taken) {
          fill_up(queue, asked);
          queue.take(heartbeat);
        }
      },
      "actor 1 gave up");
  CHECK(taken == 10);
}

}  // namespace
}  // namespace rltrain::testing
