#include <cmath>
#include <future>
#include <thread>

#include "support/training.hpp"

namespace rltrain::testing {
namespace {

using namespace std::chrono_literals;

TEST_CASE("supervisor: a worker's exception ends the run, and the last checkpoint remains") {
  for (const Kind& kind : sync_kinds().kinds) {
    Config config = config_with({"sync.kind=" + kind.name, "sync.workers=3", "run.steps=1e9",
                                 "eval.every=300", "eval.episodes=1"});
    use_script(config, at_step(1000, crash));
    const TemporaryDirectory directory;
    check_failed(run_in(directory.path(), config), directory.path(), "the script crashed");
    CHECK(read_checkpoint(RunDirectory(directory.path()).last()).step >= 900);
  }
}

TEST_CASE("supervisor: a stalled worker is named, under every sync kind") {
  for (const Kind& kind : sync_kinds().kinds) {
    Config config = config_with({"sync.kind=" + kind.name, "sync.workers=3", "run.steps=1e9",
                                 "eval.episodes=0", "sync.timeout=0.3"});
    auto release = std::make_shared<std::promise<void>>();
    use_script(config,
               at_step(100, [released = release->get_future().share()] { released.wait(); }));
    const TemporaryDirectory directory;
    check_failed(run_in(directory.path(), config), directory.path(), "has stalled");
    release->set_value();
  }
}

TEST_CASE("supervisor: a long evaluation does not count as a stall") {
  Config config =
      config_with({"sync.workers=2", "run.steps=10", "eval.episodes=1", "sync.timeout=0.3"});
  use_script(config, {.shortest = 70, .longest = 70, .on_step = [](float) {
                        std::this_thread::sleep_for(10ms);
                      }});
  CHECK(!run_in(TemporaryDirectory().path(), config).error);
}

TEST_CASE("training: a non-finite reward or loss ends the run, each with its own message") {
  for (const auto& [reward, cause] :
       {std::pair(std::nan(""), "Script failed at step 1: the reward is not finite"),
        std::pair(1e30, "the loss is not finite")}) {
    Config config = config_with({"sync.workers=2"});
    use_script(config, {.reward = reward});
    const TemporaryDirectory directory;
    check_failed(run_in(directory.path(), config), directory.path(), cause);
  }
}

}  // namespace
}  // namespace rltrain::testing
