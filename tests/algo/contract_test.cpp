// One test over every row of the table of algorithms.
#include "base/os/replace_file.hpp"
#include "store/dataset/writer.hpp"
#include "store/run_directory.hpp"
#include "support/support.hpp"
#include "support/training.hpp"

namespace rltrain::testing {
namespace {

bool supports(Capabilities::Actions actions, const ActionPart& part) {
  if (actions == Capabilities::Actions::one_discrete) return part.is_discrete();
  if (actions == Capabilities::Actions::bounded_reals)
    return !part.is_discrete() && part.is_bounded(0);
  return true;
}

/// The assignments that an algorithm needs besides the test's own.
Names needs_of(const AlgorithmOptions& algorithm, const ActionPart& action, const Path& scratch) {
  if (algorithm.warmup_steps() > 0) return {"algorithm={warmup=100, batch=32}"};
  if (!algorithm.capabilities().needs_data) return {};
  DatasetWriter data({{{"observation", {1}}}, {action}}, scratch_file_for(scratch / "data"));
  data.add(0, {Floats{0}, true, Floats{1}, 1, DoneType::terminated, Floats{1}});
  write_outputs({{scratch / "data", data.content(Value::table())}});
  return {"data.path='" + (scratch / "data").string() + "'"};
}

Config config_for(const std::string& kind, const ActionPart& action, const Names& more) {
  Names assignments{"algorithm={kind='" + kind + "', rollout=8}", "network.hidden=[4]",
                    "run.steps=160", "eval={episodes=1, every=80}"};
  assignments.insert(assignments.end(), more.begin(), more.end());
  Config config = config_with(assignments);
  use_script(config, {.shortest = 3, .longest = 9, .action = action});
  return config;
}

TEST_CASE("algorithms: each trains what its capabilities declare, and refuses the rest by name") {
  const Family& family = algorithm_kinds();
  for (std::size_t i = 0; i < family.kinds.size(); ++i) {
    const std::string& kind = family.kinds[i].name;
    const auto algorithm = std::static_pointer_cast<AlgorithmOptions>(family.make(i));
    const Capabilities declared = algorithm->capabilities();
    const TemporaryDirectory scratch;
    const auto config_with_key = [&](const ActionPart& action, const std::string& assignment) {
      Names more = needs_of(*algorithm, action, scratch.path());
      more.push_back(assignment);
      return config_for(kind, action, more);
    };
    for (const ActionPart& action : {ActionPart{.choices = 3}, ActionPart{.low = {-1}, .high = {2}},
                                     ActionPart{.low = {-INFINITY}, .high = {INFINITY}}}) {
      for (const std::string memory : {"none", "gru"}) {
        INFO(kind, ", ", action.choices, " choices, memory ", memory);
        const TemporaryDirectory directory;
        const auto run = [&] {
          return run_in(directory.path(), config_with_key(action, "network.memory=" + memory));
        };
        if (!supports(declared.actions, action)) {
          check_error(run, kind + " needs");
        } else if (memory != "none" && !declared.memory) {
          check_error(run, "has memory");
        } else {
          CHECK(run().results.at("updates").integer() > 0);
          const Tensors last = tensors_in(RunDirectory(directory.path()).last(), "");
          CHECK(std::ranges::any_of(last, [](const auto& tensor) {
                  return tensor.first.starts_with("targets.");
                }) == declared.target_networks);
        }
      }
    }

    const ActionPart suited = supports(declared.actions, {.choices = 3})
                                  ? ActionPart{.choices = 3}
                                  : ActionPart{.low = {-1}, .high = {2}};
    const TemporaryDirectory predicting;
    CHECK(error_of([&] {
            run_in(predicting.path(),
                   config_with_key(suited, "algorithm.auxiliary.a.target=reward"));
            CHECK(metrics_in(predicting.path()).back().at("auxiliary_a").number() > 0);
          }).empty() == declared.auxiliary_losses);

    if (!supports(declared.actions, {.choices = 3})) continue;
    const std::string refusal =
        error_of([&] { make_plan(config_with_key({.choices = 3}, "eval.mode=beam")); });
    CHECK(refusal.empty() == declared.action_probabilities);
  }
}

}  // namespace
}  // namespace rltrain::testing
