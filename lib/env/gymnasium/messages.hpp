// What the Python process sends. It runs the user's code, so nothing in it is taken on trust.
#pragma once

#include "env/environment.hpp"

namespace rltrain {

/// A message is its kind in one byte, its length in eight, and then that many.
inline constexpr std::size_t message_header_size = 1 + sizeof(std::uint64_t);

/// Of the whole answer that starts with this header. Throws Failure if it is none.
std::size_t answer_size(std::string_view header);

/// A whole answer's payload. Throws KeyError if it refuses the config, and Failure if Python
/// raised.
std::string_view open_answer(std::string_view answer);

/// For each active environment: the reward, the ending, the final observation if any, and the next.
void read_results(std::string_view payload, Range envs, const BatchStep& step);

}  // namespace rltrain
