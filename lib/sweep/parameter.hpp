// One dimension of a search.
#pragma once

#include <string>
#include <vector>

#include "base/random.hpp"
#include "base/value.hpp"

namespace rltrain {

struct SweepParameter {
  enum class Spread { list, log, uniform, integer };

  std::string key;
  Spread spread = Spread::list;
  /// The list, or the two ends of the range.
  Value::Array values;

  /// It has the origin of what it was drawn from, so that a bad draw is shown in the sweep's file.
  Value draw(Seed seed) const;
};

/// From [sweep.parameters], where a key may be quoted whole or spread over nested tables. Throws
/// KeyError.
std::vector<SweepParameter> read_parameters(const Value& table);

}  // namespace rltrain
