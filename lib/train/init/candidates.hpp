// The settings that `rltrain auto` races against each other.
#pragma once

#include "train/init/algorithm_choice.hpp"

namespace rltrain {

/// Joins a candidate's name to the one thing in which another differs from it.
inline constexpr std::string_view change_joint = " + ";

struct Candidate {
  std::string name;
  Recipe recipe;
  Value changes;  // Over the recommended settings.
};

/// The likeliest first, starting with what `init` would write.
std::vector<Candidate> list_candidates(const EnvProfile& seen, const GivenChoices& given);

/// Drops the candidates that would change a key of `overrides`, and any name's claim about one.
void respect_overrides(std::vector<Candidate>& candidates, const Value& overrides);

}  // namespace rltrain
