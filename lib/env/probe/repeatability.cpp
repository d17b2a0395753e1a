#include "env/probe/repeatability.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rltrain {
namespace {

using Verdict = Finding::Verdict;

std::optional<std::ptrdiff_t> first_difference(const Trace& a, const Trace& b) {
  const auto difference = std::ranges::mismatch(a, b).in1;
  return difference == a.end() ? std::nullopt : std::optional(difference - a.begin());
}

}  // namespace

Finding check_seeding(FunctionRef<Trace(std::size_t, Seed)> play, Seed seed) {
  const Trace first = play(0, seed / 0);
  if (const auto step = first_difference(first, play(1, seed / 0))) {
    return {"seeding", Verdict::failed,
            fmt::format("two copies with one seed differ at step {}: take all randomness from the "
                        "seed, and share no state",
                        *step)};
  }
  const bool varies = play(0, seed / 1) != first;
  if (const auto step = first_difference(first, play(0, seed / 0))) {
    return {"seeding", Verdict::failed,
            fmt::format("a used copy differs from a new one at step {}: something survives a reset",
                        *step)};
  }
  if (!varies) return {"seeding", Verdict::warning, "it repeats, but another seed changed nothing"};
  return {"seeding", Verdict::ok, "one seed repeats on new and used copies, and another differs"};
}

Finding check_saving(const Trace& saved, const Trace& loaded) {
  if (const auto step = first_difference(saved, loaded)) {
    return {"saving", Verdict::failed,
            fmt::format("a loaded copy differs from the saved one after {} steps", *step)};
  }
  return {"saving", Verdict::ok, "a loaded copy goes on as the saved one does"};
}

Finding cannot_save() { return {"saving", Verdict::ok, "none: a resume restarts episodes"}; }

}  // namespace rltrain
