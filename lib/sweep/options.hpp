// The [sweep] table.
#pragma once

#include <optional>
#include <vector>

#include "config/fields.hpp"

namespace rltrain {

struct SweepOptions : Options {
  enum class Method { grid, random, halving };
  enum class Score { best, final, mean };

  Method method = Method::grid;
  std::size_t trials = 20;
  std::vector<std::int64_t> seeds{1, 2, 3, 4, 5};
  std::size_t leaders = 3;
  std::optional<std::size_t> confirm_seeds;
  Score score = Score::best;
  Names by;
  std::size_t rungs = 3;
  double reduction = 3;
  Value parameters = Value::table();
  Value variants = Value::table();

  void declare(Fields& fields) override;

  /// Seeds for the leaders, none of which the search uses.
  std::vector<std::int64_t> fresh_seeds() const;
  std::size_t rung_count() const { return method == Method::halving ? rungs : 1; }
};

/// A sweep is refused beyond this many runs.
inline constexpr std::size_t max_sweep_runs = 100'000;

}  // namespace rltrain
