#include "support/support.hpp"

#include <cstdlib>

#include "base/os/replace_file.hpp"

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

}  // namespace rltrain::testing
