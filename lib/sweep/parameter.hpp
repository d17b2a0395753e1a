// One dimension of a search.
#pragma once

#include <string>
#include <vector>

#include "base/random.hpp"
#include "base/value.hpp"

namespace rltrain {

struct SweepParameter {
  enum class Domain { list, log, uniform, integer };

  std::string key;
  Domain domain = Domain::list;
  /// The list, or the two ends of the range.
  Value::Array values;

  /// Draws a value. It carries the origin of the list or range, so that an error points into the
  /// sweep's file.
  Value draw(Seed seed) const;
  /// A value near `value`, as PBT explores: a list's neighbour, or else a fifth more or less.
  Value perturb(const Value& value, Seed seed) const;
  /// `value`, with the origin that a draw has.
  Value with_origin(Value value) const;
};

/// Reads [sweep.parameters], where a key may be quoted whole or spread over nested tables. Throws
/// KeyError.
std::vector<SweepParameter> read_parameters(const Value& table);

}  // namespace rltrain
