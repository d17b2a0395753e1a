// The [env] table.
#pragma once

#include <functional>
#include <memory>

#include "config/family.hpp"
#include "env/environment.hpp"
#include "env/metric_options.hpp"
#include "env/variation.hpp"
#include "env/wrappers/delay.hpp"
#include "rl/preprocessor.hpp"

namespace rltrain {

/// The metric that is 1 for an episode whose simulation blew up, and otherwise 0.
inline constexpr const char* blow_up_metric = "blow_ups";

enum class EnvPurpose {
  /// The caller resets a copy before each episode. A shared environment relies on that.
  evaluation,
  /// The training environment, with everything that an evaluation may request of it.
  inspection,
  /// Only the metrics of `logged_metrics` are read. If the environment is a vector one, the caller
  /// resets all copies in order, keeps them all active, and gets steps of DoneType::reset.
  training
};

struct EnvRequest {
  std::size_t num_envs = 1;
  /// Seconds that another process may take to answer.
  double timeout = 300;
  /// Seeds any randomness in the copies' construction, before the first reset.
  Seed seed = Seed(0);
  EnvPurpose purpose = EnvPurpose::evaluation;
  bool needs_goals = false;
  /// The `info` entries to keep as Role::info. Only for an environment that `reports_each_step`.
  std::vector<InfoKey> info_keys{};

  /// With several agents: each observation also gets the parts that a central critic reads.
  bool needs_state = false;
  /// For PettingZoo, where only some agents may have a teacher: each agent's is read.
  bool needs_teachers = false;
  /// Episodes are truncated after this many turns. `env.time_limit` may lower it.
  std::optional<std::size_t> time_limit{};
  /// "gif" or "mp4": the batch has one copy, and renders its first episode for `encode_video`.
  std::optional<std::string> video_format{};
  /// The batch has one copy, and only its spaces are read. An evaluation will take the copy over.
  bool is_handed_on = false;

  bool is_evaluation() const { return purpose == EnvPurpose::evaluation; }
};

/// What is known of an environment without creating it.
struct EnvMetadata {
  /// The built-in values of `options.split`, if any.
  Names splits{};
  /// The splits that a run evaluates by default. The last one picks the best checkpoint.
  Names default_splits{};
  Names metrics{};
  /// The metrics for which lower is better.
  Names cost_metrics{};
  /// Whether an evaluation may find further metrics, which the environment names as it runs.
  bool has_undeclared_metrics = false;
  /// Whether training logs all of `metrics` without [env.metrics] naming them.
  bool logs_metrics = false;
  /// False if an action's meaning changes from step to step, which rules out `action_repeat`.
  bool can_repeat_actions = true;
  /// Whether the agent follows written instructions, which another task's agent can learn to write.
  bool has_instructions = false;
  /// Whether the action's bounds were chosen for a policy's -1 to 1 to span.
  bool centres_actions = false;
  /// In steps. Unset unless the task has a limit that no other key states.
  std::optional<std::size_t> longest_episode{};
};

class EnvOptions : public KindOptions {
 public:
  void declare_keys(Fields& fields) final;
  void validate(const std::string& path) const override;

  /// Creates the batch with its wrappers. Throws KeyError if the table names something that does
  /// not exist, and Failure for any other error.
  std::unique_ptr<Environment> create(const EnvRequest& request) const;

  /// Has any processes that `create` would need for `request` start in the background.
  virtual void start_early(const EnvRequest& /*request*/) const {}

  /// Describes the external code that `create` would run, so that the user can decide whether to
  /// trust it. Empty if there is none.
  virtual std::string foreign_code() const { return ""; }
  /// The Python that runs it. Empty if it needs none.
  virtual std::string interpreter() const { return ""; }
  virtual EnvMetadata metadata() const { return {}; }
  /// For a built-in task, all keys of `options`, with null for those that are not set.
  virtual Value task_options() const { return Value::table(); }
  /// The keys that a new run writes into its config as it starts, with their values.
  virtual Value start_settings() const { return Value::table(); }
  /// Whether training steps all copies in one call of the user's code.
  virtual bool is_vector() const { return false; }
  virtual bool has_preset() const { return false; }
  /// Whether the copies run in other processes, which threads here cannot speed up.
  virtual bool is_remote() const { return false; }
  /// Whether training has wrappers that evaluation lacks, which may change the spaces by mistake.
  virtual bool has_train_wrappers() const { return false; }
  /// Whether the environment has an `info` at every step, and not only metrics of whole episodes.
  virtual bool reports_each_step() const { return false; }
  /// The environment's metrics that training logs.
  Names logged_metrics() const;

  std::string id;
  std::size_t count = 1;
  std::size_t action_repeat = 1;
  std::optional<std::size_t> time_limit;
  std::size_t frame_stack = 1;
  std::optional<bool> bytes_as_floats;
  std::optional<Names> privileged;
  /// `create` does not apply this: see PolicyPlan::action_scale.
  std::optional<bool> rescale_actions;
  MetricOptions metrics;
  VariationOptions variation;
  PreprocessOptions preprocess;
  DelayOptions delay;
  /// From `eval.share_env`: all batches step one copy, in turns.
  bool is_shared = false;

 protected:
  [[noreturn]] void refuse_video() const;
  /// The constants that the bare environment must be able to set.
  VariedConstants constants_for(const EnvRequest& request) const {
    return variation.constants(!request.is_evaluation());
  }

 private:
  /// Declares `id`, `options` and any other keys that say where the environment comes from.
  virtual void declare_source(Fields& fields) = 0;
  /// The batch without rltrain's wrappers.
  virtual std::unique_ptr<Environment> create_bare(const EnvRequest& request) const = 0;
};

const Family& environment_kinds();

}  // namespace rltrain
