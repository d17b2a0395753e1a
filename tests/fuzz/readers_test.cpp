#include "fuzz/readers.hpp"

#include "support/support.hpp"

namespace rltrain::testing {
namespace {

TEST_CASE("fuzz readers: each accepts valid input, so that fuzzing reaches its inner code") {
  const TemporaryDirectory scratch;
  const auto file = [](const char* name) {
    return read_file(source_path(Path("tests/data") / name));
  };
  CHECK(
      feed("checkpoint", file("format-1/navigation/checkpoints/best.safetensors"), scratch.path()));
  CHECK(feed("config", file("format-1/ppo/config.toml"), scratch.path()));
  CHECK(feed("directory", file("format-1/ppo/results.json"), scratch.path()));
  CHECK(feed("navigation",
             file("navigation/connectivity/hall_connectivity.json") + "\f" +
                 file("navigation/R2R_train.json"),
             scratch.path()));
}

}  // namespace
}  // namespace rltrain::testing
