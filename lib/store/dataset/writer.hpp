#pragma once

#include <map>

#include "base/archive.hpp"
#include "base/os/file.hpp"
#include "rl/spaces.hpp"
#include "rl/transition.hpp"

namespace rltrain {

/// Gathers the steps of episodes that run side by side, and writes them as a dataset, episode after
/// episode.
class DatasetWriter {
 public:
  explicit DatasetWriter(Spaces spaces);

  /// `step` has its action in the environment's form.
  void add(std::size_t episode, const Transition& step);
  std::size_t steps() const { return steps_; }
  /// `metadata` has only strings.
  void write(const Path& path, const Value& metadata) const;

 private:
  struct Column {
    std::string name;
    ElementType type;
    Shape row_shape;
  };

  Spaces spaces_;
  RowLayout layout_;
  std::vector<Column> columns_;
  std::map<std::size_t, std::vector<std::string>> episodes_;  // The bytes of each column.
  std::size_t steps_ = 0;
};

}  // namespace rltrain
