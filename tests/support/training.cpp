#include "support/training.hpp"

#include <cstring>

#include "base/text/json.hpp"
#include "train/loop/supervisor.hpp"
#include "train/setup/model.hpp"
#include "train/setup/weights.hpp"

namespace rltrain::testing {
namespace {

class ScriptedEnvironment final : public Environment {
 public:
  ScriptedEnvironment(Script script, std::size_t num_envs)
      : script_(std::move(script)), instances_(num_envs) {
    agents_ = single_agent({{{"observation", {1}}}, {script_.action}});
  }

  void reset(std::size_t env_index, Seed seed, const BatchStep& step) override {
    instances_[env_index].random = Random(seed);
    start(instances_[env_index], step.observations.row(env_index));
  }

  void step(const BatchStep& step) override {
    for (std::size_t i = 0; i < instances_.size(); ++i) {
      if (step.active[i] == 0) continue;
      if (script_.on_step) script_.on_step(step.actions.row(i)[0]);
      Instance& instance = instances_[i];
      const bool ends = ++instance.count == instance.length;
      step.rewards[i] = script_.reward;
      step.dones[i] = ends ? script_.done : DoneType::none;
      observe(instance, (ends ? step.final_observations : step.observations).row(i));
      if (ends) start(instance, step.observations.row(i));
    }
  }

  std::string save(std::size_t env_index) const override {
    return {reinterpret_cast<const char*>(&instances_[env_index]), sizeof(Instance)};
  }
  void load(std::size_t env_index, std::string_view state) override {
    std::memcpy(static_cast<void*>(&instances_[env_index]), state.data(), sizeof(Instance));
  }

 private:
  struct Instance {
    std::size_t count = 0;
    std::size_t length = 0;
    Random random;
  };

  void observe(const Instance& instance, std::span<float> observation) const {
    observation[0] = script_.constant_observation ? 1 : static_cast<float>(instance.count);
  }

  void start(Instance& instance, std::span<float> observation) const {
    instance.count = 0;
    instance.length =
        script_.shortest + instance.random.below(script_.longest - script_.shortest + 1);
    observe(instance, observation);
  }

  Script script_;
  std::vector<Instance> instances_;
};

class ScriptOptions final : public EnvOptions {
 public:
  explicit ScriptOptions(Script script) : script_(std::move(script)) { id = "Script"; }

 private:
  std::unique_ptr<Environment> create_bare(const EnvRequest& request) const override {
    return std::make_unique<ScriptedEnvironment>(script_, request.num_envs);
  }
  void declare_source(Fields&) override {}
  Script script_;
};

}  // namespace

Config config_with(const Names& assignments) {
  return resolve_config(
      {parse_assignments({"env.id=CartPole-v1"}), parse_assignments(assignments)});
}

void use_script(Config& config, Script script) {
  // A start setting would read the config anew, without the script, so none is left to decide.
  if (config.sync->has_actors() && config.algorithm->kind == "actor_critic" &&
      config.resolved.find_path("algorithm.vtrace") == nullptr) {
    Value edited = config.resolved;
    edited.find("algorithm")->set("vtrace", true);
    config = reread(config, edited);
  }
  const auto options = std::make_shared<ScriptOptions>(std::move(script));
  options->count = config.env->count;
  options->preprocess = config.env->preprocess;
  config.env = options;
  config.splits[std::string(default_split)] = options;
}

RunResult run_in(const Path& directory, Config config, bool resume) {
  // Static, since a stalled worker outlives the call.
  static const std::unique_ptr<Communicator> communicator = make_solo_communicator();
  static Requests requests;
  Log log(Log::Console::off);
  return launch_run(std::move(config), {.directory = directory, .resume = resume},
                    {log, *communicator, requests});
}

Value::Array metrics_in(const Path& directory) {
  Value::Array lines;
  for (const std::string& line : split(trim(read_file(RunDirectory(directory).metrics())), '\n'))
    lines.push_back(parse_json(line));
  return lines;
}

Tensors tensors_in(const Path& checkpoint, std::string_view prefix) {
  Tensors tensors = read_checkpoint(checkpoint).tensors;
  std::erase_if(tensors, [&](const auto& entry) { return !entry.first.starts_with(prefix); });
  REQUIRE(!tensors.empty());
  return tensors;
}

Script at_step(std::int64_t nth, std::function<void()> action) {
  return {.on_step = [count = std::make_shared<std::atomic<std::int64_t>>(0), nth, action](float) {
    if (++*count == nth) action();
  }};
}

void crash() { throw std::runtime_error("the script crashed"); }

void check_failed(const RunResult& result, const Path& directory, const std::string& cause) {
  REQUIRE(result.error.has_value());
  INFO(*result.error);
  CHECK(result.error->find(cause) != std::string::npos);
  const Names threads =
      result.results.find("actors") != nullptr ? Names{"actor ", "the learner"} : Names{"worker "};
  CHECK(std::ranges::any_of(
      threads, [&](const std::string& name) { return result.error->starts_with(name); }));
  const Value results = RunDirectory(directory).read_results();
  CHECK(results.at("status") == "failed");
  CHECK(results.at("error") == *result.error);
}

SyncFixture::SyncFixture(const Plan& plan)
    : model(models.emplace_back(
          make_model(plan, plan.policy(),
                     {plan.policy().architecture.initial_parameters(plan.seed()),
                      plan.config.env->preprocess.normalizers(plan.policy().spaces)}))),
      group(plan.config.sync->create({model, *communicator, {0, plan.config.run.steps}})),
      workers_(plan.config.sync->workers) {
  for (std::size_t i = 0; i < workers_.size(); ++i)
    workers_[i].sync = group->join({i, workers_[i].heartbeat, workers_[i].clock});
}

void SyncFixture::run(const std::function<void(std::size_t worker, Sync& sync)>& work) {
  std::vector<Job> jobs;
  for (std::size_t i = 0; i < workers_.size(); ++i) {
    jobs.push_back(
        {"worker " + std::to_string(i), &workers_[i].heartbeat, [&, i] { work(i, sync(i)); }});
  }
  supervise(jobs, *communicator, 60, [] {});
}

}  // namespace rltrain::testing
