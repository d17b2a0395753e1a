// The `working_directory` key of the environments that run the user's code.
#pragma once

#include <optional>

#include "config/fields.hpp"

namespace rltrain {

class WorkingDirectory {
 public:
  void declare(Fields& fields);

  /// What a new run records: the key's value, or else this process's working directory.
  Value start_setting() const;
  /// The directory, if it is set and differs from this process's. If it no longer exists, as on
  /// another machine, this warns and returns none.
  std::optional<Path> if_elsewhere() const;

  /// An environment's `options`, with the files that --set names made absolute if the environment
  /// runs elsewhere: a path on the command line is relative to where the command was typed.
  Value anchor_assigned_files(Value options) const;

 private:
  std::optional<Path> path_;
};

}  // namespace rltrain
