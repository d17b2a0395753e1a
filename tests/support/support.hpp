// Small tools that many tests share.
#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <ostream>
#include <span>
#include <string>

#include "base/matrix.hpp"
#include "base/os/file.hpp"
#include "base/random.hpp"
#include "base/text/strings.hpp"

namespace rltrain::testing {

/// Removed, with all in it, at the end of the test.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  ~TemporaryDirectory();

  const Path& path() const { return path_; }
  Path write(const Path& name, std::string_view content) const;

 private:
  Path path_;
};

/// An interpreter with gymnasium and mujoco.
std::string test_python();
std::string source_path(const Path& relative);
/// It must succeed.
void run_program(const Names& command);

/// What `action` throws; empty if nothing.
std::string error_of(const std::function<void()>& action);
/// That `action` throws, and says `part`.
void check_error(const std::function<void()>& action, const std::string& part);

/// That each element is within `tolerance` × (1 + its expected size).
void check_close(std::span<const float> actual, std::span<const float> expected,
                 double tolerance = 1e-5);

Floats normal_floats(std::size_t count, Random& random, double deviation = 1);

/// The gradient of `loss` by central differences, moving each element of `x` in turn.
Floats finite_differences(std::span<float> x, const std::function<double()>& loss,
                          float step = 1e-2F);

/// How often this thread has called operator new.
std::size_t allocations();

}  // namespace rltrain::testing
