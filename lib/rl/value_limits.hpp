#pragma once

namespace rltrain {

/// The range to which TD7 clips the next-state values in its TD targets. It must stay with the
/// critics' weights: under a narrower range the critics would unlearn their values.
struct ValueLimits {
  float low, high;
};

}  // namespace rltrain
