#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace rltrain::simd {

/// While it lives, this thread treats denormal numbers as zero. A dead unit's moments decay into
/// them, and x86 cores may take a hundred times as long over each.
class FlushDenormals {
 public:
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

#if defined(__x86_64__)
  FlushDenormals() { _mm_setcsr(saved_ | flush_results | flush_operands); }
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned flush_results = 0x8000;
  static constexpr unsigned flush_operands = 0x0040;
  unsigned saved_ = _mm_getcsr();
#else
  FlushDenormals() {}
#endif
};

}  // namespace rltrain::simd
