// The exception types. `main` turns each into an exit status.
#pragma once

#include <cstddef>
#include <source_location>
#include <stdexcept>

namespace rltrain {

/// The command line or the config is wrong: exit status 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The work could not be done: exit status 1.
class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

[[noreturn]] void fail_check(const char* invariant, std::source_location where);
[[noreturn]] void fail_check(std::size_t left, std::size_t right, std::source_location where);

// Invariants, checked in every build. A broken one throws std::logic_error with its operands.

inline void check(bool holds, const char* invariant,
                  std::source_location where = std::source_location::current()) {
  if (!holds) fail_check(invariant, where);
}

inline void check_equal(std::size_t left, std::size_t right,
                        std::source_location where = std::source_location::current()) {
  if (left != right) fail_check(left, right, where);
}

}  // namespace rltrain
