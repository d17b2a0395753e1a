// The [env] table.
#pragma once

#include <functional>
#include <memory>

#include "config/family.hpp"
#include "env/agents/environment.hpp"
#include "env/environment.hpp"
#include "env/metric_options.hpp"
#include "env/variation.hpp"
#include "env/wrappers/delay.hpp"
#include "rl/preprocessor.hpp"

namespace rltrain {

/// The metric that is 1 for an episode whose simulation blew up, and otherwise 0.
inline constexpr const char* blow_up_metric = "blow_ups";

enum class EnvPurpose {
  evaluation,
  /// The training environment, but with all that an evaluation may ask of it.
  inspection,
  /// Only the metrics of `logged_metrics` are read. If the environment is a vector one, the caller
  /// resets all copies in order, keeps them all active, and gets steps of DoneType::reset.
  training
};

struct EnvRequest {
  std::size_t num_envs = 1;
  /// Seconds that another process may take to answer.
  double timeout = 300;
  /// For what the copies draw while they are constructed, before any reset.
  Seed seed = Seed(0);
  EnvPurpose purpose = EnvPurpose::evaluation;
  bool needs_goals = false;
  /// What to keep in `RowLayout::info`. Only for an environment that `reports_each_step`.
  std::vector<InfoKey> info_keys{};

  // Only for several agents.
  /// Each observation also gets the parts that a central critic reads.
  bool needs_state = false;
  /// Every agent is truncated after this many turns. `env.time_limit` may lower it.
  std::optional<std::size_t> turn_limit{};
  bool records_video = false;

  bool is_evaluation() const { return purpose == EnvPurpose::evaluation; }
};

/// A batch of one environment that renders its first episode as it is played.
struct VideoRecorder {
  std::unique_ptr<Environment> environment;
  /// Returns that episode as a GIF. Valid only while `environment` lives.
  std::function<std::string()> encode_gif;
};

/// The task that describes the trajectories of a follower's task: see Transcripts.
struct SpeakerTask {
  std::string id;
  /// The part of its observation whose last axis is a view, as the follower has them.
  std::string features;
  /// So many numbers at the end of a view are angles.
  std::size_t angle_features;
};

/// What is known of an environment without creating it.
struct EnvMetadata {
  /// The built-in values of `options.split`, if any.
  Names splits{};
  /// The splits that a run evaluates by default. The last one picks the best checkpoint.
  Names default_splits{};
  Names metrics{};
  /// Those of `metrics` for which lower is better.
  Names cost_metrics{};
  /// Those of `metrics` that format 1 may lack: see Recorder::declare_optional.
  Names later_metrics{};
  /// Whether training logs all of `metrics`, unasked.
  bool logs_metrics = false;
  /// False if an action's meaning changes from step to step, which rules out `action_repeat`.
  bool can_repeat_actions = true;
  /// In steps. Unset unless the task has a limit that no other key states.
  std::optional<std::size_t> longest_episode{};
  /// Set for a follower's task, and for that speaker's own.
  std::optional<SpeakerTask> speaker{};
  /// If so, it is made by `create_multi_agent`, and never by `create`.
  bool is_multi_agent = false;
};

class EnvOptions : public KindOptions {
 public:
  void declare_keys(Fields& fields) final;
  void validate(const std::string& path) const override;

  /// Creates the batch with its wrappers. Throws KeyError if the table names something that does
  /// not exist, and Failure for any other error.
  std::unique_ptr<Environment> create(const EnvRequest& request) const;
  std::unique_ptr<MultiAgentEnvironment> create_multi_agent(EnvRequest request) const;
  VideoRecorder record_video(double timeout) const;

  /// Describes the external code that `create` would run, so that the user can decide whether to
  /// trust it. Empty if there is none.
  virtual std::string foreign_code() const { return ""; }
  virtual EnvMetadata metadata() const { return {}; }
  /// For a built-in task, all keys of `options`, with null for those that are not set.
  virtual Value task_options() const { return Value::table(); }
  /// The keys that a new run writes into its config as it starts, with their values. Each is off in
  /// a saved config that lacks it.
  virtual Value start_settings() const { return Value::table(); }
  /// Whether training steps all copies in one call of the user's code.
  virtual bool is_vector() const { return false; }
  /// Whether the copies run in other processes, which threads here cannot speed up.
  virtual bool is_remote() const { return false; }
  /// Whether training has wrappers that evaluation lacks, which may change the spaces by mistake.
  virtual bool has_train_wrappers() const { return false; }
  /// Whether it has an `info` at every step. If not, it reports only on whole episodes.
  virtual bool reports_each_step() const { return false; }
  /// The metrics of the environment's own that training logs.
  Names logged_metrics() const;
  /// Whether episodes may have metrics of the environment's own naming.
  bool has_own_metrics() const { return !foreign_code().empty() || !metadata().metrics.empty(); }

  std::string id;
  std::size_t count = 1;
  std::size_t action_repeat = 1;
  std::optional<std::size_t> time_limit;
  std::size_t frame_stack = 1;
  std::optional<bool> bytes_as_floats;
  /// `create` does not apply this: see `adapt_actions` in train/setup/plan.hpp.
  std::optional<bool> rescale_actions;
  MetricOptions metrics;
  VariationOptions variation;
  PreprocessOptions preprocess;
  DelayOptions delay;

 protected:
  virtual VideoRecorder record_bare_video(double timeout) const;
  /// Those that the bare environment must be able to set.
  VariedConstants constants_for(const EnvRequest& request) const {
    return variation.constants(!request.is_evaluation());
  }

 private:
  /// Declares `id`, `options` and any other keys that say where the environment comes from.
  virtual void declare_source(Fields& fields) = 0;
  /// A kind overrides one of these two, or both.
  virtual std::unique_ptr<Environment> create_bare(const EnvRequest& request) const;
  virtual std::unique_ptr<MultiAgentEnvironment> create_bare_multi_agent(
      const EnvRequest& request) const;

  void refuse_single_agent_keys(const std::string& path) const;

  std::unique_ptr<Environment> wrap(std::unique_ptr<Environment> bare,
                                    const EnvRequest& request) const;
};

const Family& environment_kinds();

}  // namespace rltrain
