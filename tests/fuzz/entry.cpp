// libFuzzer's entry point. fuzz.py sets the two environment variables.
#include <cstdint>
#include <cstdlib>

#include "fuzz/readers.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  rltrain::testing::feed(std::getenv("FUZZ_READER"), {reinterpret_cast<const char*>(data), size},
                         std::getenv("FUZZ_SCRATCH"));
  return 0;
}
