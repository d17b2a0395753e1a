// Numbers, for people.
#pragma once

#include <cstdint>
#include <string>

namespace rltrain {

/// To four significant digits.
double rounded(double value);

std::string format_score(double score);        // 499.5, 0.875
std::string format_count(std::int64_t count);  // 1,234,567
std::string format_bytes(double bytes);        // 1.5 GB
std::string format_duration(double seconds);   // 0.42 s, 3 min 20 s

}  // namespace rltrain
