// Results go to stdout, and nothing else may.
#pragma once

#include <string_view>

namespace rltrain {

/// Where results go: the stdout that this process was started with.
int results_descriptor();

/// Writes to `results_descriptor`. Throws Failure if it is closed or full.
void write_results(std::string_view text);

/// Redirects file descriptor 1 to stderr, so that a plug-in's prints cannot mix with the results.
void divert_stdout();

}  // namespace rltrain
