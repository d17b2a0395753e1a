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

/// A directory that is removed, with its contents, when this object is destroyed.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  ~TemporaryDirectory();

  const Path& path() const { return path_; }
  Path write(const Path& name, std::string_view content) const;

 private:
  Path path_;
};

/// The path of a Python interpreter that has gymnasium and mujoco.
std::string test_python();
std::string source_path(const Path& relative);
/// Runs `command`, and fails the test unless it exits with status 0.
void run_program(const Names& command);

/// The message of the exception that `action` throws; empty if it throws none.
std::string error_of(const std::function<void()>& action);
/// Checks that `action` throws an exception whose message contains `part`.
void check_error(const std::function<void()>& action, const std::string& part);

/// Checks that |actual - expected| ≤ `tolerance` × (1 + |expected|) for each element.
void check_close(std::span<const float> actual, std::span<const float> expected,
                 double tolerance = 1e-5);

/// |actual - expected| / |expected| in the Euclidean norm; 0 if they are equal.
double relative_error(std::span<const float> actual, std::span<const float> expected);

Floats normal_floats(std::size_t count, Random& random, double deviation = 1);

/// The gradient of `loss` by central differences, moving each element of `x` in turn.
Floats finite_differences(std::span<float> x, const std::function<double()>& loss,
                          float step = 1e-2F);

/// How often this thread has called operator new.
std::size_t allocations();

}  // namespace rltrain::testing
