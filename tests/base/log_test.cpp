#include "base/os/log.hpp"

#include "base/error.hpp"
#include "support/support.hpp"

namespace rltrain::testing {
namespace {

TEST_CASE("log: its file gets the earlier lines and the later ones, after what it held") {
  const TemporaryDirectory directory;
  const Path path = directory.write("log.txt", "cut sho");
  Log log(Log::Console::off);
  log.warn("early");
  log.copy_to(path);
  log.info("late");
  const std::string text = read_file(path);
  CHECK(text.starts_with("cut sho\n"));
  CHECK(text.find(" warning: early\n") != std::string::npos);
  CHECK(text.ends_with(" info: late\n"));
}

TEST_CASE("log: a deleted directory is not created again") {
  const TemporaryDirectory directory;
  const Path deleted = directory.path() / "run";
  Log log(Log::Console::off);
  CHECK_THROWS_AS(log.copy_to(deleted / "log.txt"), Failure);
  CHECK_FALSE(std::filesystem::exists(deleted));
}

}  // namespace
}  // namespace rltrain::testing
