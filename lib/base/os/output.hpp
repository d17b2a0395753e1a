// Results go to stdout, and nothing else may.
#pragma once

#include <string_view>

namespace rltrain {

/// Where results go: the stdout that this process was started with.
int results_descriptor();

/// Throws Failure if that is closed or full.
void write_results(std::string_view text);

/// From now on, what other people's code in this process prints goes to stderr.
void divert_stdout();

}  // namespace rltrain
