#include "report/csv.hpp"
#include "report/curves.hpp"
#include "report/markup.hpp"
#include "support/support.hpp"

namespace rltrain::testing {
namespace {

TEST_CASE("to_csv: escapes formulas and quotes, and leaves numbers alone") {
  const Value::Array rows{Value::table({{"name", "=SUM(A1)"}, {"x", -1.5}}),
                          Value::table({{"name", "a,\"b\"\nc"}, {"@y", Value::Array{1, 2}}})};
  CHECK(to_csv(rows) == "name,x,'@y\n'=SUM(A1),-1.5,\n\"a,\"\"b\"\"\nc\",,\"[1, 2]\"\n");
}

std::vector<double> middles(const auto& curve) {
  std::vector<double> values;
  for (const CurvePoint& point : curve) values.push_back(point.mid);
  return values;
}

TEST_CASE("merge_curves: an ended run keeps its last value, and an unfinished one drops out") {
  std::vector<Series> all{{{1, 2, 4}, {}, {10, 20, 40}}, {{1, 3}, {}, {0, 4}}};
  CHECK(middles(merge_curves(all, Axis::steps)) == std::vector<double>{5, 11, 22});
  all[1].has_ended = false;
  CHECK(middles(merge_curves(all, Axis::steps)) == std::vector<double>{5, 11, 40});
}

TEST_CASE("thin: keeps the ends and each stretch's extremes, in order") {
  Curve curve;
  for (const double value : {5, 1, 9, 2, 4, 7, 7, 7, 7, 3})
    curve.push_back({static_cast<double>(curve.size()), value, value, value, 1});
  const std::vector<ThinnedPoint> kept = thin(curve, 6);
  CHECK(middles(kept) == std::vector<double>{5, 1, 9, 7, 7, 3});
  CHECK(std::ranges::adjacent_find(kept, std::greater_equal(), &CurvePoint::x) == kept.end());
  CHECK(kept[1].mean == 4);
  CHECK(middles(thin(curve, 10)) == middles(curve));
}

TEST_CASE("to_markdown: a name makes no cell, row, link or emphasis") {
  CHECK(to_markdown({{{"a", "b"}, {"x|y\n[z](w) *_<i>"}}, 1, {"Note."}}) ==
        "| a | b |\n|---|---:|\n| x\\|y [z]\\(w) \\*\\_\\<i\\> |  |\n\nNote.\n");
}

}  // namespace
}  // namespace rltrain::testing
