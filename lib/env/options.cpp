#include "env/options.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text/suggestion.hpp"
#include "config/key_error.hpp"
#include "env/agents/frame_stack.hpp"
#include "env/gymnasium/options.hpp"
#include "env/native.hpp"
#include "env/pettingzoo/options.hpp"
#include "env/plugin/options.hpp"
#include "env/wrappers/wrappers.hpp"

namespace rltrain {

void EnvOptions::declare_keys(Fields& fields) {
  declare_source(fields);
  fields.add("count", count, "Environments for each worker").at_least(1);
  fields.add("action_repeat", action_repeat, "Take each action this often, as one step")
      .at_least(1);
  fields.add("time_limit", time_limit, "Truncate episodes at this step, if they last so long")
      .at_least(1);
  fields.add("frame_stack", frame_stack, "Show this many of the latest observations")
      .at_least(1)
      .at_most(1000);
  fields.add("bytes_as_floats", bytes_as_floats,
             "Read bytes as the numbers 0 to 255, for codes; unset: as pixels, from 0 to 1");
  fields.add("rescale_actions", rescale_actions,
             "Map a Gaussian policy's -1 to 1 to the bounds; unset: if some bounds exclude 0");
  metrics.declare(fields);
  variation.declare(fields);
  preprocess.declare(fields);
  fields.section("delay", delay, "Makes training steps take time, to study stragglers");
}

void EnvOptions::validate(const std::string& path) const {
  variation.validate(path);
  if (metadata().is_multi_agent) refuse_single_agent_keys(path);
  const Names own = metadata().metrics;
  for (const auto& [name, reduction] : metrics.list()) {
    const std::string key = join_key(path, "metrics." + name);
    if (foreign_code().empty() && std::ranges::count(own, name) == 0) {
      throw KeyError(key, fmt::format("{} has no metric '{}'", id, name),
                     own.empty() ? "it has none" : offer_names(own, name),
                     KeyError::Reason::unknown_key);
    }
    if (reduction != "last" && !reports_each_step())
      throw KeyError(key, id + " reports a metric only as an episode ends", "write \"last\"");
  }
  if (action_repeat == 1 || metadata().can_repeat_actions) return;
  throw KeyError(
      join_key(path, "action_repeat"),
      "an action of " + id + " cannot be repeated: it means something else at each step");
}

void EnvOptions::refuse_single_agent_keys(const std::string& path) const {
  const auto refuse = [&](const std::string& key) {
    throw KeyError(key,
                   fmt::format("'{}' cannot be used with {}, which has several agents", key, id));
  };
  if (action_repeat > 1) refuse(join_key(path, "action_repeat"));
  if (delay.seconds > 0) refuse(join_key(path, "delay"));
  for (const VariedConstant& constant : variation.constants(true, path)) refuse(constant.key);
}

std::unique_ptr<Environment> EnvOptions::create(const EnvRequest& request) const {
  return wrap(create_bare(request), request);
}

std::unique_ptr<MultiAgentEnvironment> EnvOptions::create_multi_agent(EnvRequest request) const {
  if (time_limit) request.turn_limit = std::min(*time_limit, request.turn_limit.value_or(SIZE_MAX));
  std::unique_ptr<MultiAgentEnvironment> bare = create_bare_multi_agent(request);
  if (frame_stack == 1) return bare;
  return stack_agent_frames(std::move(bare), request.num_envs, frame_stack);
}

std::unique_ptr<Environment> EnvOptions::create_bare(const EnvRequest&) const {
  throw std::logic_error(id + " has several agents");
}

std::unique_ptr<MultiAgentEnvironment> EnvOptions::create_bare_multi_agent(
    const EnvRequest&) const {
  throw std::logic_error(id + " has one agent");
}

Names EnvOptions::logged_metrics() const {
  if (metadata().logs_metrics) return metadata().metrics;
  Names names;
  for (const EpisodeMetric& metric : metrics.list()) names.push_back(metric.name);
  return names;
}

VideoRecorder EnvOptions::record_video(double timeout) const {
  VideoRecorder recorder = record_bare_video(timeout);
  recorder.environment = wrap(std::move(recorder.environment), {});
  return recorder;
}

VideoRecorder EnvOptions::record_bare_video(double) const {
  throw UsageError("--video draws through Gymnasium, which has no renderer for " + id);
}

std::unique_ptr<Environment> EnvOptions::wrap(std::unique_ptr<Environment> bare,
                                              const EnvRequest& request) const {
  const std::size_t num_envs = request.num_envs;
  if (VariedConstants constants = constants_for(request); !constants.empty())
    bare = vary_constants(std::move(bare), num_envs, std::move(constants));
  if (!foreign_code().empty() && !request.needs_goals)
    bare = repair_terminal_observations(std::move(bare));
  if (bytes_as_floats.value_or(false)) bare = bytes_to_floats(std::move(bare), num_envs);
  if (action_repeat > 1) bare = repeat_actions(std::move(bare), num_envs, action_repeat);
  if (time_limit) bare = limit_time(std::move(bare), num_envs, *time_limit);
  if (frame_stack > 1) bare = stack_frames(std::move(bare), num_envs, frame_stack);
  return bare;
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
