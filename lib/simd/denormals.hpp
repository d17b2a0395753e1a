#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace rltrain::simd {

/// Makes this thread treat denormal numbers as zero, until it is destroyed. A dead unit's optimizer
/// moments decay into denormals, which can be a hundred times slower on x86.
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
