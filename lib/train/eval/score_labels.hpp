// Labels that say how a score was obtained, so that incomparable scores can be told apart.
#pragma once

#include "algo/algorithm.hpp"
#include "base/value.hpp"

namespace rltrain {

/// The JSON field that is true if the weights were trained on data that the scored split holds out,
/// and the matching note for text output.
inline constexpr const char* leakage_key = "pre_exploration";
inline constexpr const char* leakage_note = "after pre-exploration";

/// The JSON field that is true if every seed gave the same episode, so that none is held out.
inline constexpr const char* same_episodes_key = "same_episodes";

/// Whether the `holdout` scores in `results`, the content of results.json, come from unseen
/// episodes.
bool has_held_out_scores(const Value& results);

/// Adds to `score` how its actions were chosen: `mode`, and any `beam_width`.
void label_mode(Value& score, Mode mode, std::size_t beam_width);

/// The mode, leakage and opponent fields that apply to every score in `results`, the content of
/// results.json.
Value labels_of(const Value& results);

/// The labels in words, such as "beam of 5". Empty for a plain greedy score.
std::string describe_labels(const Value& labelled);

}  // namespace rltrain
