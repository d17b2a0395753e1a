#include "base/bytes.hpp"
#include "base/random.hpp"
#include "rl/spaces/action_scale.hpp"
#include "store/migration/run_state.hpp"

namespace rltrain::format_1 {
namespace {

/// A board game counted its own turns. Now the time limit's wrapper does, whose state comes just
/// before the board's cells.
void add_time_limits(const Archive& from, const Archive& to, std::span<const double> turns,
                     const Value& config) {
  const auto cells = static_cast<std::size_t>(setting(config, "env.options.rows").integer() *
                                              setting(config, "env.options.columns").integer());
  std::string old_states, states;
  std::vector<std::size_t> sizes(turns.size());
  from.blob("states", old_states);
  from.array("state_sizes", sizes);
  std::string_view rest = old_states;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] < cells || sizes[i] > rest.size()) throw Failure("a game's state is incomplete");
    const std::string_view state = rest.substr(0, sizes[i]);
    rest.remove_prefix(sizes[i]);
    const std::size_t start = states.size();
    states += state.substr(0, state.size() - cells);
    pack(states, static_cast<std::uint64_t>(turns[i]));
    pack(states, Random(Seed(i)));
    states += state.substr(state.size() - cells);
    sizes[i] = states.size() - start;
  }
  to.blob("states", states);
  to.array("state_sizes", sizes);
}

/// With `env.rescale_actions`, a teacher's reals were kept in the policy's units.
void unscale_teachers(Checkpoint& checkpoint, const Value& config) {
  const Spaces& spaces = checkpoint.spaces.front().spaces;
  const Value kind = setting(config, "algorithm.kind");
  if (!spaces.has_teacher || setting(config, "env.rescale_actions") != true || kind == "sac" ||
      kind == "td3" || kind == "td7")
    return;
  const RowLayout layout = spaces.row_layout();
  const ActionScale scale(spaces);
  for (const std::string suffix :
       {".env.observations", ".rollout.observations", ".rollout.final_observations"}) {
    for (const std::string& scope : scopes_of(checkpoint, suffix)) {
      std::vector<float> rows;
      Archive::loading_from(checkpoint.tensors).vector(scope + suffix, rows);
      for (std::size_t at = 0; at + layout.width <= rows.size(); at += layout.width)
        scale.to_bounds({&rows[at + layout[Role::teacher].offset], 1, layout[Role::teacher].size});
      Archive::saving_to(checkpoint.tensors).array(scope + suffix, rows);
    }
  }
}

}  // namespace

void upgrade_runners(Checkpoint& checkpoint, const Value& config) {
  for (const std::string& scope : scopes_of(checkpoint, ".episode_lengths")) {
    const Archive from = Archive::loading_from(checkpoint.tensors).within(scope);
    const Archive to = Archive::saving_to(checkpoint.tensors).within(scope);
    std::vector<double> lengths;
    from.vector("episode_lengths", lengths);
    const std::size_t floats = from.size_of("observations");
    checkpoint.tensors.at(scope + ".observations").shape = {floats};

    if (from.contains("has_turn")) {
      to.array("open_steps.dones", std::vector<std::uint8_t>(from.size_of("has_turn")));
      if (!setting(config, "env.time_limit").is_null()) add_time_limits(from, to, lengths, config);
    } else {
      std::vector<std::uint8_t> is_at_start;
      for (const double length : lengths) is_at_start.push_back(length == 0 ? 1 : 0);
      to.array("is_at_start", is_at_start);
    }
  }
  // A queued rollout had this column even if nothing filled it.
  std::erase_if(checkpoint.tensors, [](const auto& tensor) {
    return tensor.first.ends_with(".rollout.generated") && tensor.second.bytes.size() == 0;
  });
  unscale_teachers(checkpoint, config);
}

}  // namespace rltrain::format_1
