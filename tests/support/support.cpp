#include "support/support.hpp"

#include <cmath>
#include <cstdlib>

namespace rltrain::testing {

TemporaryDirectory::TemporaryDirectory() {
  std::string name = std::filesystem::temp_directory_path() / "rltrain-test-XXXXXX";
  REQUIRE(::mkdtemp(name.data()) != nullptr);
  path_ = name;
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Path TemporaryDirectory::write(const Path& name, std::string_view content) const {
  make_directories((path_ / name).parent_path());
  replace_file(path_ / name, content);
  return path_ / name;
}

std::string test_python() { return PYTHON; }

std::string source_path(const Path& relative) { return SOURCE / relative; }

void run_program(const Names& command) {
  Names words;
  for (const std::string& word : command) words.push_back(shell_quote(word));
  REQUIRE(std::system(join(words, " ").c_str()) == 0);
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "";
}

void check_error(const std::function<void()>& action, const std::string& part) {
  const std::string message = error_of(action);
  INFO("wanted: ", part, "\ngot: ", message);
  CHECK(message.find(part) != std::string::npos);
}

void check_close(std::span<const float> actual, std::span<const float> expected, double tolerance) {
  REQUIRE(actual.size() == expected.size());
  std::size_t agreeing = 0;
  while (agreeing < actual.size() && std::abs(actual[agreeing] - expected[agreeing]) <=
                                         tolerance * (1 + std::abs(expected[agreeing]))) {
    ++agreeing;
  }
  INFO("got ", actual[agreeing], ", expected ", expected[agreeing]);
  CHECK(agreeing == actual.size());
}

Floats normal_floats(std::size_t count, Random& random, double deviation) {
  Floats values(count);
  for (float& value : values) value = static_cast<float>(deviation * random.normal());
  return values;
}

Floats finite_differences(std::span<float> x, const std::function<double()>& loss, float step) {
  Floats gradient;
  for (float& element : x) {
    const float original = element;
    element = original + step;
    const double above = loss();
    element = original - step;
    gradient.push_back(static_cast<float>((above - loss()) / (2 * step)));
    element = original;
  }
  return gradient;
}

}  // namespace rltrain::testing
