// The [run], [data], [back_translation], [eval], [checkpoint] and [log] tables.
#pragma once

#include <cstdint>
#include <optional>

#include "algo/algorithm.hpp"
#include "config/fields.hpp"

namespace rltrain {

struct RunOptions : Options {
  std::int64_t seed = 1;
  std::int64_t steps = 100'000;
  std::optional<double> seconds;
  std::optional<std::int64_t> stop_at;
  std::optional<Path> init_from;
  std::optional<std::size_t> threads;

  std::size_t thread_count() const { return threads.value_or(1); }
  void declare(Fields& fields) override;
};

struct DatasetOptions : Options {
  enum class Use { only, prefill };

  std::vector<Path> paths;
  Use use = Use::only;
  std::optional<std::string> checksum;

  void declare(Fields& fields) override;
};

struct BackTranslationOptions : Options {
  Path speaker;
  double share = 0.5;
  GeneratedImitation imitation;
  Mode mode = Mode::sample;
  bool shared_mask = true;
  std::optional<std::string> checksum;

  void declare(Fields& fields) override;
};

enum class Goal { max, min };

/// The name of the split that uses [env] unchanged, for an environment without splits of its own.
inline constexpr std::string_view default_split = "validation";
/// A split with the environment of `eval.split` but other episodes, which never affect the choice
/// of a checkpoint.
inline constexpr std::string_view holdout_split = "holdout";

inline constexpr double widest_beam = 1000;

struct EvalOptions : Options {
  std::optional<std::int64_t> every;
  std::size_t episodes = 20;
  std::optional<std::size_t> holdout_episodes;
  Mode mode = Mode::greedy;
  std::size_t beam_width = 5;
  std::size_t count = 10;
  std::size_t max_steps = 100'000;
  std::string metric = "return";
  std::optional<Goal> goal;
  std::string split{default_split};
  std::optional<double> target;
  Value splits = Value::table();
  /// `random_opponent`, a minimax player, or the path of a checkpoint or a run.
  std::optional<std::string> opponent;
  std::optional<std::string> opponent_checksum;
  std::optional<bool> share_env, video;

  void declare(Fields& fields) override;
};

inline constexpr const char* random_opponent = "random";

/// The search depth N of the opponent "minimax-N". None for any other opponent.
std::optional<std::size_t> minimax_depth(std::string_view opponent);

/// The metrics for the shares of games won, drawn and lost against an opponent.
const Names& outcome_names();

/// The metrics that every evaluation has.
const Names& metric_names();
/// Whether to maximise or minimise `options.metric` when `options.goal` is unset.
Goal default_goal(const EvalOptions& options);

struct CheckpointOptions : Options {
  double seconds = 300;
  std::optional<std::size_t> keep;

  void declare(Fields& fields) override;
};

struct LogOptions : Options {
  std::optional<std::int64_t> every;
  bool tensorboard = true;
  std::size_t summaries = 0;
  std::optional<Names> to;
  std::optional<std::string> python;

  void declare(Fields& fields) override;
  void validate(const std::string& path) const override;
};

}  // namespace rltrain
