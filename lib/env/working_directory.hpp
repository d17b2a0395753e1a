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
  /// The directory, if it is set and is not this process's own. If it has gone, as on another
  /// machine, this warns and returns none.
  std::optional<Path> if_elsewhere() const;

  /// An environment's `options`, with the files that --set names made absolute if the environment
  /// runs elsewhere: a name on the command line starts from where the command was typed.
  Value anchor_assigned_files(Value options) const;

 private:
  std::optional<Path> path_;
};

}  // namespace rltrain
