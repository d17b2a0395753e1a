#include "support/training.hpp"

#include <cstring>

#include "base/json.hpp"
#include "train/model.hpp"
#include "train/supervisor.hpp"
#include "train/weights.hpp"

namespace rltrain::testing {
namespace {

class Scripted final : public Environment {
 public:
  Scripted(Script script, std::size_t slots)
      : script_(std::move(script)),
        spaces_{{{"observation", {1}}}, {script_.action}},
        slots_(slots) {}

  const Spaces& spaces() const override { return spaces_; }

  void reset(std::size_t slot, Seed seed, std::span<float> observation) override {
    slots_[slot].random = Random(seed);
    start(slots_[slot], observation);
  }

  void step(const BatchStep& step) override {
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      if (step.active[i] == 0) continue;
      if (script_.on_step) script_.on_step(step.actions.row(i)[0]);
      Slot& slot = slots_[i];
      const bool ends = ++slot.count == slot.length;
      step.rewards[i] = script_.reward;
      step.endings[i] = ends ? script_.ending : Ending::none;
      observe(slot, (ends ? step.final_observations : step.observations).row(i));
      if (ends) start(slot, step.observations.row(i));
    }
  }

  std::string save(std::size_t slot) const override {
    return {reinterpret_cast<const char*>(&slots_[slot]), sizeof(Slot)};
  }
  void load(std::size_t slot, std::string_view state) override {
    std::memcpy(static_cast<void*>(&slots_[slot]), state.data(), sizeof(Slot));
  }

 private:
  struct Slot {
    std::size_t count = 0;
    std::size_t length = 0;
    Random random;
  };

  void observe(const Slot& slot, std::span<float> observation) const {
    observation[0] = script_.constant_observation ? 1 : static_cast<float>(slot.count);
  }

  void start(Slot& slot, std::span<float> observation) const {
    slot.count = 0;
    slot.length = script_.shortest + slot.random.below(script_.longest - script_.shortest + 1);
    observe(slot, observation);
  }

  Script script_;
  Spaces spaces_;
  std::vector<Slot> slots_;
};

class ScriptOptions final : public EnvOptions {
 public:
  explicit ScriptOptions(Script script) : script_(std::move(script)) { id = "Script"; }

 private:
  std::unique_ptr<Environment> create_bare(const EnvRequest& request) const override {
    return std::make_unique<Scripted>(script_, request.slots);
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
  const auto options = std::make_shared<ScriptOptions>(std::move(script));
  options->count = config.env->count;
  options->preprocess = config.env->preprocess;
  config.env = options;
  config.splits[std::string(default_split)] = options;
}

Conclusion run_in(const Path& directory, Config config, bool resume) {
  // Static, since a stalled worker outlives the call.
  static const std::unique_ptr<World> world = make_solo_world();
  static Requests requests;
  Log log(Log::Console::off);
  return launch_run(std::move(config), {.directory = directory, .resume = resume},
                    {log, *world, requests});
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

Team::Team(const Plan& plan)
    : model(make_model(plan, {plan.architecture.initial_parameters(plan.seed()),
                              plan.config.env->preprocess.normalizers(plan.spaces)})),
      group(plan.config.sync->create({model, *world, {0, plan.config.run.steps}})),
      members_(plan.config.sync->workers) {
  for (std::size_t i = 0; i < members_.size(); ++i)
    members_[i].sync = group->join({i, members_[i].heartbeat, members_[i].clock});
}

void Team::run(const std::function<void(std::size_t worker, Sync& sync)>& work) {
  std::vector<Job> jobs;
  for (std::size_t i = 0; i < members_.size(); ++i) {
    jobs.push_back(
        {"worker " + std::to_string(i), &members_[i].heartbeat, [&, i] { work(i, sync(i)); }});
  }
  supervise(jobs, *world, 60, [] {});
}

}  // namespace rltrain::testing
