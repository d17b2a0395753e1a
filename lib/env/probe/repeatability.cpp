#include "env/probe/repeatability.hpp"

#include <algorithm>

#include "base/bytes.hpp"

namespace rltrain {
namespace {

/// For each turn, the bytes of everything that the environment returned.
using Trace = Names;

/// Plays the active copies at random.
Trace record_trace(Runner& runner) {
  const std::size_t turns = std::clamp<std::size_t>(1000 / runner.num_envs(), 20, 200);
  Trace trace(1);
  while (trace.size() <= turns) {
    for (std::size_t seat = 0; seat < runner.seat_count(); ++seat) {
      if (!runner.must_act(seat)) continue;
      pack(trace.back(), runner.agent_of(seat));
      pack_all(trace.back(), runner.observation(seat));
    }
    runner.step_at_random();
    std::string& entry = trace.emplace_back();
    runner.drain([&](std::size_t, const Transition& step) {
      pack(entry, step.reward);
      pack(entry, step.done);
      if (step.done == DoneType::truncated) pack_all(entry, step.next_observation);
    });
  }
  return trace;
}

/// Plays one copy while the others are inactive. The actions depend only on `actions`.
Trace record_trace(Runner& runner, std::size_t env_index, Seed actions) {
  std::ranges::fill(runner.active(), 0);
  runner.active()[env_index] = 1;
  for (std::size_t agent = 0; agent < runner.agents().size(); ++agent)
    runner.randoms()[runner.seat(env_index, agent)] = Random(actions / agent);
  return record_trace(runner);
}

std::optional<std::ptrdiff_t> first_difference(const Trace& a, const Trace& b) {
  const auto difference = std::ranges::mismatch(a, b).in1;
  return difference == a.end() ? std::nullopt : std::optional(difference - a.begin());
}

}  // namespace

Finding check_seeding(RandomPlay& pair, Seed seed) {
  using enum Finding::Verdict;
  const auto play = [&](std::size_t env_index, Seed env_seed) {
    pair.runner.reset(env_index, env_seed);
    return record_trace(pair.runner, env_index, seed / "actions");
  };
  const Trace first = play(0, seed / 0);
  if (const auto step = first_difference(first, play(1, seed / 0))) {
    return {"seeding", failed,
            fmt::format("two copies with one seed differ at step {}: take all randomness from the "
                        "seed, and share no state",
                        *step)};
  }
  const bool varies = play(0, seed / 1) != first;
  if (const auto step = first_difference(first, play(0, seed / 0))) {
    return {"seeding", failed,
            fmt::format("a used copy differs from a new one at step {}: something survives a reset",
                        *step)};
  }
  if (varies)
    return {"seeding", ok, "one seed repeats on new and used copies, and another differs"};
  if (is_multi_agent(pair.runner.agents()))
    return {"seeding", ok, "it repeats, and like many games it leaves nothing to chance"};
  return {"seeding", warning, "it repeats, but another seed changed nothing"};
}

Finding check_resuming(RandomPlay& played, RandomPlay& fresh, bool is_same_copy) {
  using enum Finding::Verdict;
  Tensors state;
  played.runner.persist(Archive::saving_to(state));
  const Trace unbroken = is_same_copy ? Trace() : record_trace(played.runner);
  fresh.runner.persist(Archive::loading_from(state));
  const auto& [is_exact, detail] = fresh.runner.restoration();
  if (!is_exact) return {"saving", ok, "none: a resume restarts episodes, since " + detail};
  if (is_same_copy)
    return {"saving", ok, "a resume goes on " + detail + ", which was not compared"};
  if (const auto step = first_difference(unbroken, record_trace(fresh.runner))) {
    return {"saving", warning,
            fmt::format(
                "a resume seems exact {}, but differs {} steps later: put the episode and all that "
                "outlasts it into a state_dict",
                detail, *step)};
  }
  return {"saving", ok, "a resume is exact, " + detail};
}

Finding check_saving(RandomPlay& saved, RandomPlay& loaded, Seed seed) {
  using enum Finding::Verdict;
  const auto begin = [&](std::size_t env_index) {
    saved.runner.reset(env_index, seed / "saved");
    return record_trace(saved.runner, env_index, seed / "before");
  };
  // A state must load at any index. That can be tried if the runner has the same turn in both.
  const std::size_t target = begin(0) == begin(1) ? 1 : 0;
  loaded.reset(seed / "loaded");
  Tensors state;
  saved.runner.persist(Archive::saving_to(state));
  loaded.runner.persist(Archive::loading_from(state));
  loaded.runner.environment().load(target, saved.runner.environment().save(0));
  if (const auto step = first_difference(record_trace(saved.runner, 0, seed),
                                         record_trace(loaded.runner, target, seed))) {
    return {"saving", failed,
            fmt::format("a loaded copy differs from the saved one after {} steps", *step)};
  }
  return {"saving", ok, "a loaded copy goes on as the saved one does"};
}

}  // namespace rltrain
