#pragma once

namespace rltrain {

/// The range to which TD7 clips its critics' next values. It belongs with the critics' weights:
/// under a narrower range they would unlearn their values.
struct ValueLimits {
  float low, high;
};

}  // namespace rltrain
