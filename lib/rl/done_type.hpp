#pragma once

#include <cstdint>

namespace rltrain {

/// Whether and how a step ended its episode. After `terminated` there are no more rewards; after
/// `truncated` the return is bootstrapped from the final observation. A step that is both counts as
/// terminated.
///
/// Some vector environments spend the step after an episode's end on resetting. That is `reset`:
/// the action was ignored, and the next episode's first observation has only now come. Wrappers
/// treat it as an episode of one step, and no learner ever sees it.
///
/// An `abandoned` step ends its episode and has no valid result: the simulation blew up, or a game
/// was cut before the agent's next turn. No learner sees it either. To a learner, the step before
/// it was truncated.
enum class DoneType : std::uint8_t { none, terminated, truncated, reset, abandoned };

/// Whether the step has no result to learn from.
constexpr bool is_void(DoneType done) { return done >= DoneType::reset; }

}  // namespace rltrain
