#pragma once

#include <map>

#include "base/archive.hpp"
#include "base/os/file.hpp"
#include "rl/spaces/spaces.hpp"
#include "rl/transition.hpp"

namespace rltrain {

/// Gathers the steps of episodes that run side by side, and writes them as a dataset, episode after
/// episode. The steps wait in a scratch file, so memory does not grow with the recording.
class DatasetWriter {
 public:
  DatasetWriter(Spaces spaces, File scratch);

  /// `step` has its action in the environment's form.
  void add(std::size_t episode, const Transition& step);
  std::size_t steps() const { return steps_; }
  /// The file's content, valid while this object lives. Every episode must have ended. `metadata`
  /// has only strings.
  ByteSource content(const Value& metadata) const;

 private:
  struct Column {
    std::string name;
    ElementType type;
    Shape row_shape;
  };
  struct Episode {
    /// By column: the latest steps, and where the earlier ones lie in the scratch file.
    std::vector<std::string> buffers;
    std::vector<std::vector<Range>> spilled;
  };

  void append(Episode& episode, const Transition& step);
  void spill(Episode& episode);

  Spaces spaces_;
  RowLayout layout_;
  std::vector<Column> columns_;
  std::size_t timeouts_column_ = 0;
  std::map<std::size_t, Episode> episodes_;
  File scratch_;
  std::size_t scratch_size_ = 0, steps_ = 0;
};

}  // namespace rltrain
