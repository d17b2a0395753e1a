#include <future>
#include <set>

#include "store/checkpoint.hpp"
#include "store/metrics_log.hpp"
#include "store/run_directory.hpp"
#include "store/safetensors.hpp"
#include "support/support.hpp"

namespace rltrain::testing {
namespace {

Checkpoint sample_checkpoint() {
  Checkpoint checkpoint{42,
                        "a = \"\u00e9\"\n",
                        {{"", {{{"observation", {2}}}, {{.choices = 3}}}}},
                        {},
                        Value::table({{"x", 1}})};
  const Archive archive = Archive::saving_to(checkpoint.tensors);
  std::string odd = "abc";
  archive.blob("a", odd);
  archive.array("b", Floats{1, 2, 3});
  archive.array("c", std::vector<double>{0.1});
  return checkpoint;
}

TEST_CASE("checkpoint: encoding and decoding round-trip") {
  const Checkpoint saved = sample_checkpoint();
  const Checkpoint loaded = decode_checkpoint(encode_checkpoint(saved), "x");
  CHECK(loaded.step == 42);
  CHECK(loaded.config == saved.config);
  CHECK(loaded.spaces == saved.spaces);
  CHECK(loaded.tensors == saved.tensors);
  CHECK(loaded.history == saved.history);
}

TEST_CASE("checkpoint: every truncation and flipped bit is detected") {
  const std::string bytes = encode_checkpoint(sample_checkpoint());
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    check_error([&] { decode_checkpoint(bytes.substr(0, at), "x"); }, "cannot use checkpoint x");
    std::string flipped = bytes;
    flipped[at] = static_cast<char>(flipped[at] ^ (1 << at % 8));
    check_error([&] { decode_checkpoint(flipped, "x"); }, "damaged");
  }
}

TEST_CASE("checkpoint: a newer format is rejected as newer") {
  check_error(
      [] { decode_checkpoint(encode_safetensors(Value::table({{"format", "3"}}), {}), "x"); },
      "from a newer rltrain");
}

TEST_CASE("RunDirectory: concurrent launches get distinct directories, and claims are exclusive") {
  const TemporaryDirectory parent;
  std::vector<std::future<Path>> launches;
  for (int i = 0; i < 8; ++i) {
    launches.push_back(std::async(
        std::launch::async, [&] { return RunDirectory::make_new(parent.path(), "a").path(); }));
  }
  std::set<Path> paths;
  for (auto& launch : launches) paths.insert(launch.get());
  CHECK(paths.size() == 8);

  RunDirectory first(*paths.begin());
  first.claim();
  check_error([&] { RunDirectory(*paths.begin()).claim(); }, "in use");
}

TEST_CASE("MetricsLog: rolls back to the saved offset, or to the last complete line") {
  const TemporaryDirectory directory;
  const Path path = directory.write("metrics.jsonl", "{}\n{}\n{\"to");
  CHECK(MetricsLog(path, std::nullopt, {.lines = 500}, {}).offsets().lines == 6);
  CHECK(read_file(path) == "{}\n{}\n");
  MetricsLog(path, std::nullopt, {.lines = 3}, {}).append(7, 0.5, Value::table({{"a", 1}}));
  CHECK(read_file(path) == "{}\n{\"step\":7,\"seconds\":0.5,\"a\":1}\n");
}

}  // namespace
}  // namespace rltrain::testing
