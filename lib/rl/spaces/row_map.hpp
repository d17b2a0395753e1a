#pragma once

#include "rl/spaces/spaces.hpp"

namespace rltrain {

/// Copies an observation between two layouts: every part and annotation that has the same name,
/// type and size in both. The other columns are left as they are.
class RowMap {
 public:
  struct Span {
    Range from;
    std::size_t to;
  };

  RowMap(const Spaces& from, const Spaces& to);

  void copy(std::span<const float> from, std::span<float> to) const {
    for (const Span& span : spans_) copy_row(span.from.of(from), to.data() + span.to);
  }
  /// Whether a row can be used as it is.
  bool is_identity() const { return is_identity_; }
  /// Adjacent groups are joined into one span.
  const std::vector<Span>& spans() const { return spans_; }

 private:
  std::vector<Span> spans_;
  bool is_identity_;
};

}  // namespace rltrain
