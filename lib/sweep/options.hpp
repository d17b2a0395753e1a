// The [sweep] table.
#pragma once

#include <optional>
#include <vector>

#include "config/fields.hpp"

namespace rltrain {

struct SweepOptions : Options {
  enum class Method { grid, random, halving, tpe, pbt, race };
  enum class Score { best, final, mean, time };

  Method method = Method::grid;
  std::size_t trials = 20;
  std::vector<std::int64_t> seeds{1, 2, 3, 4, 5};
  std::size_t leaders = 3;
  std::optional<std::size_t> confirm_seeds;
  Score score = Score::best;
  Names by;
  std::size_t rungs = 3;
  double reduction = 3;
  std::size_t startup = 10;
  std::size_t batch = 4;
  std::size_t population = 12;
  std::optional<std::int64_t> every;
  std::optional<double> seconds;
  std::optional<std::size_t> most_threads, most_processes;
  std::optional<std::string> python;
  Value parameters = Value::table();
  Value variants = Value::table();

  void declare(Fields& fields) override;
  /// Throws KeyError if `written`, the table that was read, has a key of another method.
  void require_keys_of_method(const Value& written) const;

  /// Seeds for the leaders, none of which the search uses.
  std::vector<std::int64_t> fresh_seeds() const;
  /// The random draws for each grid point. Under tpe and pbt, more trials follow from their
  /// results.
  std::size_t draws() const;
  /// Whether the sweep's runs pause at the end of each rung.
  bool has_rungs() const { return halves() || method == Method::pbt; }
  /// Whether only the best trials of a rung go on.
  bool halves() const { return method == Method::halving || method == Method::race; }
  /// How many of a rung's trials go on.
  std::size_t survivors_of(std::size_t count) const;
  /// The KEY=VALUE assignments that make a run of a race use so many cores.
  Names assign_cores(std::size_t cores) const;

  /// A race's rung with several runs takes this share of the time that is left, unless it is last.
  static constexpr double race_rung_share = 0.24;
};

/// A sweep is refused beyond this many runs.
inline constexpr std::size_t max_sweep_runs = 100'000;
inline constexpr std::size_t max_generations = 100;

}  // namespace rltrain
