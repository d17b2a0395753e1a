#include "train/eval/criterion.hpp"

#include <doctest/doctest.h>

namespace rltrain::testing {
namespace {

TEST_CASE("criterion: fewer blow-ups come before a better score") {
  const auto scored = [](std::int64_t step, double score, double blow_ups) {
    return Evaluation{step, 0, "validation",
                      Value::table({{"return", score}, {"blow_ups", blow_ups}})};
  };
  const Criterion criterion{"validation", "return", Goal::max};
  std::vector<std::int64_t> steps;
  for (const Evaluation& evaluation :
       criterion.rank({scored(1, 5, 0), scored(2, 900, 1), scored(3, 7, 0), scored(4, 80, 0.1)}))
    steps.push_back(evaluation.step);
  CHECK(steps == std::vector<std::int64_t>{3, 1, 4, 2});
}

}  // namespace
}  // namespace rltrain::testing
