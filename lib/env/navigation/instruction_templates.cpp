#include "env/navigation/instruction_templates.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/text/strings.hpp"

namespace rltrain::navigation {
namespace {

// Wordings are separated by '|', and '%' stands for what is filled in.

constexpr std::array<std::string_view, landmark_count> landmarks{"sofa|couch",
                                                                 "table|desk",
                                                                 "bed|bunk",
                                                                 "stairs|staircase",
                                                                 "sink|basin",
                                                                 "fridge|refrigerator",
                                                                 "painting|picture",
                                                                 "plant|fern",
                                                                 "lamp|light",
                                                                 "rug|carpet",
                                                                 "mirror",
                                                                 "fireplace|hearth",
                                                                 "piano",
                                                                 "bookcase|shelves",
                                                                 "television|tv",
                                                                 "bathtub|tub",
                                                                 "door|doorway",
                                                                 "window",
                                                                 "chair|armchair",
                                                                 "stove|oven",
                                                                 "closet|wardrobe",
                                                                 "counter|bar",
                                                                 "statue|sculpture",
                                                                 "pillar|column"};

struct Turn {
  double up_to_degrees;
  std::string_view wordings;
};

constexpr std::array<Turn, 5> turns{{{25, "go straight|walk forward|keep going|continue ahead"},
                                     {65, "bear %|veer %|go slightly %"},
                                     {115, "turn %|go %|take a %"},
                                     {155, "turn sharply %|make a hard %"},
                                     {360, "turn around|go back|double back"}}};

std::string pick_wording(std::string_view wordings, Random& random, std::string_view filling = "") {
  const Names all = split(wordings, '|');
  return replace_all(all[random.below(all.size())], "%", filling);
}

std::string turn_clause(double turn, Random& random) {
  const double degrees = std::abs(turn) * 180 / std::numbers::pi;
  return pick_wording(std::ranges::lower_bound(turns, degrees, {}, &Turn::up_to_degrees)->wordings,
                      random, turn > 0 ? "right" : "left");
}

std::string segment_clause(const PathSegment& segment, Random& random) {
  const double kind = random.uniform();
  if (kind < 0.25) return turn_clause(segment.turn, random);
  const std::string landmark = pick_wording(landmarks[segment.landmark], random);
  if (kind < 0.6)
    return pick_wording("walk to the %|head for the %|go towards the %|find the %", random,
                        landmark);
  const std::string turn = turn_clause(segment.turn, random);
  return turn + pick_wording(" to the %| towards the %", random, landmark);
}

}  // namespace

std::string instruction_from_templates(std::span<const PathSegment> segments, Random& random) {
  std::string text;
  for (const PathSegment& segment : segments) {
    text += segment_clause(segment, random);
    text += pick_wording(", |. | and | then |, then ", random);
  }
  const std::string landmark = pick_wording(landmarks[segments.back().landmark], random);
  return text + pick_wording("stop.|stop there.|wait there.|stop at the %.|wait by the %.", random,
                             landmark);
}

}  // namespace rltrain::navigation
