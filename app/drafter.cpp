#include "drafter.hpp"

#include <fmt/format.h>

#include "config/key_error.hpp"
#include "config/toml_reader.hpp"
#include "env/gymnasium/options.hpp"
#include "env/native.hpp"
#include "train/init/model_task.hpp"
#include "train/run/start_settings.hpp"

namespace rltrain {
namespace {

namespace fs = std::filesystem;

template <class Result>
Result probe(const EnvOptions& env, double timeout, Result (*play)(const EnvOptions&, double)) try {
  return play(env, timeout);
} catch (const Failure& failure) {
  throw Failure(fmt::format("{} failed: {}", env.id, failure.what()));
}

}  // namespace

Drafter::Drafter(std::string name, Value overrides, std::optional<std::string> algorithm,
                 const Path& file)
    : name_(std::move(name)),
      overrides_(std::move(overrides)),
      algorithm_(std::move(algorithm)),
      file_(file),
      directory_(fs::absolute(file).parent_path()) {
  const Value* kind = overrides_.find_path("algorithm.kind");
  if (kind != nullptr) decode({*kind, "algorithm.kind"}, algorithm_);
  if (algorithm_) {
    const Names kinds = algorithm_kinds().names();
    const char* source = kind != nullptr ? "algorithm.kind" : "--algorithm";
    algorithm_ = kinds[decode_choice({*algorithm_, source}, kinds)];
  }
  named_.remark(fmt::format("Written by `rltrain init {}`.", name_));
  name_environment();
  const Config draft = resolve_draft();
  probed_ = draft.env;
  probed_->count = probed_->is_shared ? 1 : probed_->is_vector() ? 64 : 4;
  probed_->bytes_as_floats.reset();
  profile = probe(*probed_, draft.sync->timeout, profile_env);
}

GivenChoices Drafter::given() const {
  return {algorithm_, overrides_.find_path("run.init_from") != nullptr, may_relabel_,
          probed_->is_shared, walks_};
}

bool Drafter::knows_time_limit() const {
  return has_registered_limit_ || profile.truncations > 0 || probed_->time_limit ||
         probed_->task_options().find("max_episode_steps") != nullptr;
}

CommentedConfig Drafter::write(std::optional<Recipe> recipe, const Value& changes) const {
  CommentedConfig config = named_;
  GivenChoices choices = given();
  choices.recipe = recipe;
  recommend(*probed_, profile, choices, config);
  config.set_all(changes, "");
  if (overrides_.find_path("network.layers") != nullptr) {
    config.set_all(
        Value::table(
            {{"network",
              Value::table({{"memory", "none"}, {"blocks", 0}, {"items", Value::Array()}})}}),
        "network.layers is the whole network");
  }
  config.set_all(anchor_files(overrides_), "from --set");
  return config;
}

Config Drafter::resolve(const CommentedConfig& config) const {
  return resolve_config(layers_of(read_back(config), directory_));
}

Plan Drafter::plan() {
  try {
    Plan plan = plan_new_run(resolve(write()));
    // Among few copies, most of a cheap step's time is the crossing to Python and back.
    const EnvOptions& env = *plan.config.env;
    const bool retimes = env.is_remote() && env.count > probed_->count && has_cheap_steps(profile);
    seconds_per_step =
        retimes ? probe(env, plan.config.sync->timeout, time_steps) : profile.seconds_per_step;
    return plan;
  } catch (const std::runtime_error& refusal) {
    if (!choose_algorithm(profile, given()).uses_hindsight) throw;
    named_.remark(fmt::format("It has goals, but cannot use hindsight: {}", refusal.what()));
    may_relabel_ = false;
    return plan();
  }
}

Value Drafter::read_back(const CommentedConfig& config) const {
  return parse_toml({.name = file_, .text = config.to_toml(), .directory = directory_});
}

/// Makes a command-line path relative to the config's directory. An absolute path is unchanged.
std::string Drafter::from_config(const Path& file) const {
  if (file.is_absolute()) return file;
  return fs::absolute(file).lexically_normal().lexically_relative(fs::canonical(directory_));
}

/// `layer`, with the paths that rltrain itself reads made relative to the config's directory.
Value Drafter::anchor_files(Value layer) const {
  for (const char* key : {"env.python", "env.options.model", "run.init_from"}) {
    Value* value = layer.find_path(key);
    if (value == nullptr || !value->is_string() || !fs::exists(value->string())) continue;
    const bool is_program = std::string_view(key) == "env.python";
    if (is_program && value->string().find('/') == std::string::npos) continue;
    *value = (Path(is_program ? "." : "") / from_config(value->string())).string();
  }
  return layer;
}

/// The config so far, with the user's own settings.
Config Drafter::resolve_draft() const {
  Value draft = read_back(named_);
  draft.set("algorithm", Value::table({{"kind", algorithm_.value_or("ppo")}}));
  Value env_overrides = Value::table();
  if (const Value* env = overrides_.find("env")) env_overrides.set("env", *env);
  if (const Value* shares = overrides_.find_path("eval.share_env"))
    env_overrides.set("eval", Value::table({{"share_env", *shares}}));
  return add_start_settings(resolve_config({draft, env_overrides}));
}

void Drafter::name_environment() {
  const std::string extension = lowercase(Path(name_).extension().string());
  const Value* kind = overrides_.find_path("env.kind");
  const bool is_native = std::ranges::any_of(native_tasks(), [this](const NativeTask& task) {
    return lowercase(task.id) == lowercase(name_);
  });
  if (extension == ".xml") return name_model();
  if (extension == ".py")
    throw UsageError(fmt::format("name the class or function too, as in {}:MyEnv", name_));
  if (extension == ".so") {
    named_.set("env.kind", "plugin");
    named_.set("env.library", from_config(name_));
  } else if (is_native && (kind == nullptr || *kind == "native")) {
    named_.set("env.id", name_, "built in, so it needs no Python");
  } else {
    name_python();
  }
}

void Drafter::name_model() {
  named_.set("env.id", "Mujoco-v0");
  named_.set("env.options.model", from_config(name_));
  std::optional<std::string> keyframe;
  if (const Value* given = overrides_.find_path("env.options.keyframe"))
    decode({*given, "env.options.keyframe"}, keyframe);
  walks_ = propose_task(survey_model(name_, keyframe), overrides_, named_) == ModelTask::walk;
}

void Drafter::name_python() {
  const std::size_t colon = name_.rfind(':');
  const bool is_file = colon != std::string::npos && name_.substr(0, colon).ends_with(".py");
  named_.set("env.kind", "gymnasium");
  named_.set("env.id", is_file ? from_config(name_.substr(0, colon)) + name_.substr(colon) : name_);
  const Config draft = resolve_draft();
  const auto* gymnasium = dynamic_cast<const GymnasiumOptions*>(draft.env.get());
  if (gymnasium == nullptr) return;  // The user has set another kind.
  const Value found = gymnasium->survey(draft.sync->timeout);
  if (found.find("multi_agent") != nullptr)
    return named_.set("env.kind", "pettingzoo", "it has several agents");
  if (found.at("id") != draft.env->id)
    named_.set("env.id", found.at("id"), "that package registers it");
  has_registered_limit_ = found.at("time_limit") == true;
  if (found.at("vector") == true) named_.set("env.vector", true, "it steps many copies at once");
  if (found.at("atari") == true)
    named_.set("env.preset", "atari",
               "four grey frames of 84 x 84, and clipped rewards in training");
  if (const Value* limit = found.find("max_items")) {
    named_.set("env.max_items", *limit,
               fmt::format("random play met up to {} items", found.at("most_items").integer()));
  }
  Names unreadable;
  for (const auto& [part, space] : found.at("unreadable").members())
    unreadable.push_back(fmt::format("{} ({})", part, space.string()));
  if (!unreadable.empty())
    named_.set("env.observe", found.at("observe"), "a network cannot read " + join(unreadable));
}

}  // namespace rltrain
