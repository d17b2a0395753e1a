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
  /// PBT's explore step. In a list: a neighbour. In a log range: `value` × 0.8 or × 1.25. In a
  /// linear range: `value` ± (high - low) / 5.
  Value perturb(const Value& value, Seed seed) const;
  /// `value`, with the origin that a draw has.
  Value with_origin(Value value) const;
};

/// Reads [sweep.parameters], where a key may be quoted whole or spread over nested tables. Throws
/// KeyError.
std::vector<SweepParameter> read_parameters(const Value& table);

}  // namespace rltrain
