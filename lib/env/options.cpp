#include "env/options.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text/suggestion.hpp"
#include "config/key_error.hpp"
#include "env/gymnasium/options.hpp"
#include "env/gymnasium/pettingzoo.hpp"
#include "env/native.hpp"
#include "env/plugin/options.hpp"
#include "env/wrappers/wrappers.hpp"

namespace rltrain {

void EnvOptions::declare_keys(Fields& fields) {
  declare_source(fields);
  fields.add("count", count, "Environments for each worker").at_least(1);
  fields.add("action_repeat", action_repeat, "Repeat each action this many times, as one step")
      .at_least(1);
  fields.add("time_limit", time_limit, "Truncate episodes after this many steps").at_least(1);
  fields.add("frame_stack", frame_stack, "Stack this many of the latest observations")
      .at_least(1)
      .at_most(1000);
  fields.add("bytes_as_floats", bytes_as_floats,
             "Read bytes as the numbers 0 to 255, for codes; unset: as pixels, from 0 to 1");
  fields.add("privileged", privileged, "Parts of the observation that only critics read");
  fields.add("rescale_actions", rescale_actions,
             "Map a Gaussian policy's -1 to 1 to the bounds; unset: if some bounds exclude 0");
  metrics.declare(fields);
  variation.declare(fields);
  preprocess.declare(fields);
  fields.section("delay", delay, "Makes training steps take time, to study stragglers");
}

void EnvOptions::validate(const std::string& path) const {
  variation.validate(path);
  const Names known_metrics = metadata().metrics;
  for (const auto& [name, reduction] : metrics.list()) {
    const std::string key = join_key(path, "metrics." + name);
    if (foreign_code().empty() && std::ranges::count(known_metrics, name) == 0) {
      throw KeyError(key, fmt::format("{} has no metric '{}'", id, name),
                     known_metrics.empty() ? "it has none" : offer_names(known_metrics, name),
                     KeyError::Reason::unknown_key);
    }
    if (reduction != "last" && !reports_each_step())
      throw KeyError(key, id + " reports a metric only as an episode ends", "write \"last\"");
  }
}

Names EnvOptions::logged_metrics() const {
  if (metadata().logs_metrics) return metadata().metrics;
  Names names;
  for (const EpisodeMetric& metric : metrics.list()) names.push_back(metric.name);
  return names;
}

void EnvOptions::refuse_video() const {
  throw UsageError("a video is drawn through Gymnasium, which has no renderer for " + id);
}

std::unique_ptr<Environment> EnvOptions::create(const EnvRequest& request) const {
  const std::size_t num_envs = request.num_envs;
  const std::size_t limit =
      std::min(time_limit.value_or(SIZE_MAX), request.time_limit.value_or(SIZE_MAX));
  std::unique_ptr<Environment> batch = create_bare(request);
  if (VariedConstants constants = constants_for(request); !constants.empty())
    batch = vary_constants(std::move(batch), num_envs, std::move(constants));
  if (action_repeat > 1) batch = repeat_actions(std::move(batch), num_envs, action_repeat);
  if (limit < SIZE_MAX) batch = limit_time(std::move(batch), num_envs, limit, limit == time_limit);
  if (!foreign_code().empty() && !request.needs_goals)
    batch = repair_terminal_observations(std::move(batch));
  if (bytes_as_floats.value_or(false)) batch = bytes_to_floats(std::move(batch), num_envs);
  if (privileged) batch = privilege_parts(std::move(batch), *privileged);
  if (frame_stack > 1) batch = stack_frames(std::move(batch), num_envs, frame_stack);
  return batch;
}

const Family& environment_kinds() {
  static const Family family{{
      kind_of<NativeOptions>("native", "A task built into rltrain"),
      kind_of<GymnasiumOptions>("gymnasium", "Any Gymnasium environment, in Python processes"),
      kind_of<PluginOptions>("plugin", "A shared library that implements rltrain/env.h"),
      kind_of<PettingZooOptions>("pettingzoo",
                                 "Several agents, with PettingZoo's Parallel or AEC interface"),
  }};
  return family;
}

}  // namespace rltrain
