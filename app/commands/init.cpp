#include <fmt/format.h>

#include "base/os/replace_file.hpp"
#include "command.hpp"
#include "config/key_error.hpp"
#include "config/toml_reader.hpp"
#include "env/gymnasium/options.hpp"
#include "env/native.hpp"
#include "store/output_file.hpp"
#include "train/init/model_task.hpp"
#include "train/init/recommend.hpp"
#include "train/run/rehearsal.hpp"
#include "train/run/start_settings.hpp"

namespace rltrain {
namespace {

namespace fs = std::filesystem;

class InitCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("ENV", name_,
                       "A native or Gymnasium id, module:Name or file.py:Name of a class or "
                       "function, a plug-in (.so) or a MuJoCo model (.xml)");
    arguments.option("--algorithm", "KIND", algorithm_,
                     "By default one that suits the environment");
    arguments.option("--out", "FILE", out_, "Write the config there, and not to stdout");
    arguments.assignments(assignments_);
  }

  int execute(CommandContext& context) override {
    if (out_) check_output_path("--out", *out_, {".toml"});
    if (out_ && fs::exists(*out_))
      throw UsageError(fmt::format("--out {} exists; remove it, or choose another name", *out_));
    overrides_ = parse_assignments(assignments_);
    if (const Value* kind = overrides_.find_path("algorithm.kind"))
      decode({*kind, "algorithm.kind"}, algorithm_);
    if (algorithm_) {
      const Names kinds = algorithm_kinds().names();
      algorithm_ = kinds[decode_choice({*algorithm_, "--algorithm"}, kinds)];
    }

    const InterpreterPool interpreters;
    config_.remark(fmt::format("Written by `rltrain init {}`.", name_));
    name_environment();
    const Config probed = resolve_draft();
    probed.env->count = probed.env->is_shared ? 1 : probed.env->is_vector() ? 64 : 4;
    probed.env->bytes_as_floats.reset();
    EnvProfile profile = probe(probed, profile_env);
    const Plan plan = choose_settings(*probed.env, profile);
    // Among few copies, most of a cheap step's time is the crossing to Python and back.
    const EnvOptions& env = *plan.config.env;
    if (env.is_remote() && env.count > probed.env->count && has_cheap_steps(profile))
      profile.seconds_per_step = probe(plan.config, time_steps);
    choose_budget(plan.config, profile, rehearse(plan), config_);

    const std::string text = config_.to_toml();
    const Value written = read_back(text);
    if (out_) write_output(*out_, text);
    context.print(Value::table({{"config", written}, {"text", text}}),
                  out_ ? fmt::format("Wrote {0}. Train with: rltrain run {0}\n", *out_) : text);
    return 0;
  }

 private:
  Path directory() const { return fs::absolute(out_.value_or("stdout")).parent_path(); }

  /// Makes a command-line path relative to the config's directory. An absolute path is unchanged.
  std::string from_config(const Path& file) const {
    if (file.is_absolute()) return file;
    return fs::absolute(file).lexically_normal().lexically_relative(fs::canonical(directory()));
  }

  /// `layer`, with the paths that rltrain itself reads made relative to the config's directory.
  Value anchor_files(Value layer) const {
    for (const char* key : {"env.python", "env.options.model", "run.init_from"}) {
      Value* value = layer.find_path(key);
      if (value == nullptr || !value->is_string() || !fs::exists(value->string())) continue;
      const bool is_program = std::string_view(key) == "env.python";
      if (is_program && value->string().find('/') == std::string::npos) continue;
      *value = (Path(is_program ? "." : "") / from_config(value->string())).string();
    }
    return layer;
  }

  Value read_back(const std::string& text) const {
    return parse_toml(
        {.name = out_.value_or("the config"), .text = text, .directory = directory()});
  }

  /// The config so far, with the user's own settings.
  Config resolve_draft() const {
    Value draft = read_back(config_.to_toml());
    draft.set("algorithm", Value::table({{"kind", algorithm_.value_or("ppo")}}));
    Value env_overrides = Value::table();
    if (const Value* env = overrides_.find("env")) env_overrides.set("env", *env);
    if (const Value* shares = overrides_.find_path("eval.share_env"))
      env_overrides.set("eval", Value::table({{"share_env", *shares}}));
    return add_start_settings(resolve_config({draft, env_overrides}));
  }

  /// Adds the recommended settings and then the user's, and plans a run of the result.
  Plan choose_settings(const EnvOptions& env, const EnvProfile& profile, bool may_relabel = true) {
    const CommentedConfig before = config_;
    const GivenChoices given{algorithm_, overrides_.find_path("run.init_from") != nullptr,
                             may_relabel, env.is_shared, walks_};
    recommend(env, profile, given, config_);
    if (overrides_.find_path("network.layers") != nullptr) {
      config_.set_all(
          Value::table(
              {{"network",
                Value::table({{"memory", "none"}, {"blocks", 0}, {"items", Value::Array()}})}}),
          "network.layers is the whole network");
    }
    config_.set_all(anchor_files(overrides_), "from --set");
    try {
      return plan_new_run(resolve_config(layers_of(read_back(config_.to_toml()), directory())));
    } catch (const std::runtime_error& refusal) {
      if (!choose_algorithm(profile, given).uses_hindsight) throw;
      config_ = before;
      config_.remark(fmt::format("It has goals, but cannot use hindsight: {}", refusal.what()));
      return choose_settings(env, profile, false);
    }
  }

  void name_environment() {
    const std::string extension = lowercase(Path(name_).extension().string());
    const Value* kind = overrides_.find_path("env.kind");
    const bool is_native = std::ranges::any_of(native_tasks(), [this](const NativeTask& task) {
      return lowercase(task.id) == lowercase(name_);
    });
    if (extension == ".xml") return name_model();
    if (extension == ".py")
      throw UsageError(fmt::format("name the class or function too, as in {}:MyEnv", name_));
    if (extension == ".so") {
      config_.set("env.kind", "plugin");
      config_.set("env.library", from_config(name_));
    } else if (is_native && (kind == nullptr || *kind == "native")) {
      config_.set("env.id", name_, "built in, so it needs no Python");
    } else {
      name_python();
    }
  }

  void name_model() {
    config_.set("env.id", "Mujoco-v0");
    config_.set("env.options.model", from_config(name_));
    std::optional<std::string> keyframe;
    if (const Value* given = overrides_.find_path("env.options.keyframe"))
      decode({*given, "env.options.keyframe"}, keyframe);
    walks_ = propose_task(survey_model(name_, keyframe), overrides_, config_) == ModelTask::walk;
  }

  void name_python() {
    const std::size_t colon = name_.rfind(':');
    const bool is_file = colon != std::string::npos && name_.substr(0, colon).ends_with(".py");
    config_.set("env.kind", "gymnasium");
    config_.set("env.id",
                is_file ? from_config(name_.substr(0, colon)) + name_.substr(colon) : name_);
    const Config draft = resolve_draft();
    const auto* gymnasium = dynamic_cast<const GymnasiumOptions*>(draft.env.get());
    if (gymnasium == nullptr) return;  // The user has set another kind.
    const Value found = gymnasium->survey(draft.sync->timeout);
    if (found.find("multi_agent") != nullptr)
      return config_.set("env.kind", "pettingzoo", "it has several agents");
    if (found.at("id") != draft.env->id)
      config_.set("env.id", found.at("id"), "that package registers it");
    if (found.at("vector") == true) config_.set("env.vector", true, "it steps many copies at once");
    if (found.at("atari") == true)
      config_.set("env.preset", "atari",
                  "four grey frames of 84 x 84, and clipped rewards in training");
    if (const Value* limit = found.find("max_items")) {
      config_.set("env.max_items", *limit,
                  fmt::format("random play met up to {} items", found.at("most_items").integer()));
    }
    Names unreadable;
    for (const auto& [part, space] : found.at("unreadable").members())
      unreadable.push_back(fmt::format("{} ({})", part, space.string()));
    if (!unreadable.empty())
      config_.set("env.observe", found.at("observe"), "a network cannot read " + join(unreadable));
  }

  template <class Result>
  static Result probe(const Config& config, Result (*play)(const EnvOptions&, double)) try {
    return play(*config.env, config.sync->timeout);
  } catch (const Failure& failure) {
    throw Failure(fmt::format("{} failed: {}", config.env->id, failure.what()));
  }

  std::string name_;
  std::optional<std::string> algorithm_, out_;
  Names assignments_;
  Value overrides_;
  CommentedConfig config_;
  bool walks_ = false;
};

}  // namespace

std::unique_ptr<Command> make_init_command() { return std::make_unique<InitCommand>(); }

}  // namespace rltrain
