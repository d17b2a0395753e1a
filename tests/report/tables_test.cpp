#include "report/csv.hpp"
#include "report/curves.hpp"
#include "support/support.hpp"

namespace rltrain::testing {
namespace {

TEST_CASE("to_csv: escapes formulas and quotes, and leaves numbers alone") {
  const Value::Array rows{Value::table({{"name", "=SUM(A1)"}, {"x", -1.5}}),
                          Value::table({{"name", "a,\"b\"\nc"}, {"@y", Value::Array{1, 2}}})};
  CHECK(to_csv(rows) == "name,x,'@y\n'=SUM(A1),-1.5,\n\"a,\"\"b\"\"\nc\",,\"[1, 2]\"\n");
}

TEST_CASE("merge_curves: an ended run keeps its last value, and an unfinished one drops out") {
  const Series longest{{1, 2, 4}, {10, 20, 40}};
  CHECK(merge_curves({longest, {{1, 3}, {0, 4}, true}}, 9).at("mid") ==
        Value(Value::Array{5, 11, 22}));
  CHECK(merge_curves({longest, {{1, 3}, {0, 4}, false}}, 9).at("mid") ==
        Value(Value::Array{5, 11, 40}));
  CHECK(merge_curves({{{1, 2, 3, 4}, {1, 3, 5, 9}}}, 2) ==
        Value::table({{"x", Value::Array{2, 4}}, {"mid", Value::Array{2, 7}}}));
}

}  // namespace
}  // namespace rltrain::testing
