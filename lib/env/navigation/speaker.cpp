#include "env/navigation/speaker.hpp"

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

std::string say(std::string_view wordings, Random& random, std::string_view filling = "") {
  const Names all = split(wordings, '|');
  return replace_all(all[random.below(all.size())], "%", filling);
}

std::string say_turn(double turn, Random& random) {
  const double degrees = std::abs(turn) * 180 / std::numbers::pi;
  return say(std::ranges::lower_bound(turns, degrees, {}, &Turn::up_to_degrees)->wordings, random,
             turn > 0 ? "right" : "left");
}

std::string say_segment(const PathSegment& segment, Random& random) {
  const double kind = random.uniform();
  if (kind < 0.25) return say_turn(segment.turn, random);
  const std::string landmark = say(landmarks[segment.landmark], random);
  if (kind < 0.6)
    return say("walk to the %|head for the %|go towards the %|find the %", random, landmark);
  const std::string turn = say_turn(segment.turn, random);
  return turn + say(" to the %| towards the %", random, landmark);
}

}  // namespace

std::string describe_path(std::span<const PathSegment> segments, Random& random) {
  std::string text;
  for (const PathSegment& segment : segments) {
    text += say_segment(segment, random);
    text += say(", |. | and | then |, then ", random);
  }
  const std::string landmark = say(landmarks[segments.back().landmark], random);
  return text +
         say("stop.|stop there.|wait there.|stop at the %.|wait by the %.", random, landmark);
}

}  // namespace rltrain::navigation
