#include <fmt/format.h>

#include "base/text/suggestion.hpp"
#include "config/key_error.hpp"
#include "env/wrappers/wrappers.hpp"

namespace rltrain {
namespace {

constexpr const char* privileged_key = "env.privileged";

/// A key names one part, or a nested Dict or Tuple with all its parts.
bool is_under(const ObservationPart& part, const std::string& key) {
  const std::string dotted = part.name + '.';
  return !part.is_privileged() && dotted.starts_with(fmt::format("observation.{}.", key));
}

void require_part(const Agents& agents, const std::string& key) {
  Names known;
  for (const Agent& agent : agents) {
    for (const ObservationPart& part : agent.spaces->observation) {
      if (is_under(part, key)) return;
      if (part.name.starts_with("observation.") && !find_name(known, part.key()))
        known.push_back(part.key());
    }
  }
  throw KeyError(
      privileged_key, fmt::format("the observation has no part '{}'", key),
      known.empty() ? "it is one array; make it a Dict, or for Mujoco-v0 set env.options.privileged"
                    : offer_names(known, key));
}

Spaces privilege(Spaces spaces, const Names& keys) {
  for (ObservationPart& part : spaces.observation) {
    if (std::ranges::none_of(keys, [&](const std::string& key) { return is_under(part, key); }))
      continue;
    part.name = "state." + part.key();
    part.role = Role::privileged;
  }
  if (std::ranges::all_of(spaces.observation, &ObservationPart::is_privileged))
    throw KeyError(privileged_key, "'env.privileged' leaves the policy nothing to observe");
  spaces.validate();
  return spaces;
}

/// The parts keep their order, so rows stay as they are.
class Privilege final : public Wrapper {
 public:
  Privilege(std::unique_ptr<Environment> inner, const Names& keys) : Wrapper(std::move(inner)) {
    for (const std::string& key : keys) require_part(agents_, key);
    agents_ = change_spaces(agents_, [&](const Spaces& spaces) { return privilege(spaces, keys); });
  }
};

}  // namespace

std::unique_ptr<Environment> privilege_parts(std::unique_ptr<Environment> inner,
                                             const Names& keys) {
  return std::make_unique<Privilege>(std::move(inner), keys);
}

}  // namespace rltrain
