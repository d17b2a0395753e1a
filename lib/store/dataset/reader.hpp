#pragma once

#include "base/archive.hpp"
#include "base/function_ref.hpp"
#include "base/os/file.hpp"
#include "base/text/strings.hpp"
#include "rl/spaces/spaces.hpp"
#include "rl/transition.hpp"

namespace rltrain {

/// One file of recorded steps, for an environment with `spaces`. Its rows are read on demand, and
/// any thread may read them.
class DatasetFile {
 public:
  /// Checks the tensors' names and shapes. Throws Failure, naming the file and the tensor.
  DatasetFile(Path path, Spaces spaces);

  const Path& path() const { return path_; }
  bool has_next_observations() const { return has_next_; }
  bool has(const std::string& tensor) const { return tensors_.contains(tensor); }
  /// The tensors that the reader does not use.
  const Names& ignored() const { return ignored_; }
  /// Extends the checksum `so_far` with the tensors that are read.
  std::uint32_t checksum(std::uint32_t so_far) const;

  /// Visits the steps in order, with their actions in the environment's form. Throws Failure,
  /// naming the tensor and the row, for a value that the spaces do not allow.
  ///
  /// Without `next_observations`, the last row of an episode that did not terminate gives only its
  /// final observation, since what its action led to is unknown.
  void for_each_step(FunctionRef<void(const Transition&)> visit) const;

 private:
  void check_tensors();
  /// Moves the tensor from `all` to `tensors_`.
  void take(Tensors& all, const std::string& name, const Shape& row_shape);

  Path path_;
  Spaces spaces_;
  Tensors tensors_;
  std::size_t rows_ = 0;
  bool has_next_ = false;
  Names ignored_;
};

/// The name of the policy that a file was recorded from. Empty if it does not say.
std::string recorded_policy(const Path& path);

}  // namespace rltrain
