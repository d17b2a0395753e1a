// Formats numbers for display.
#pragma once

#include <cstdint>
#include <string>

namespace rltrain {

/// Rounds to four significant digits.
double rounded(double value);

std::string format_score(double score);        // 499.5, 0.875
std::string format_count(std::int64_t count);  // 1,234,567
std::string format_bytes(double bytes);        // 1.5 GB
std::string format_duration(double seconds);   // 0.42 s, 3 min 20 s

}  // namespace rltrain
