#include "metrics/bleu.hpp"

#include <cmath>

#include "support/support.hpp"

namespace rltrain::testing {
namespace {

using Counts = std::array<double, BleuCounts::orders>;

TEST_CASE("count_bleu: an n-gram matches at most as often as one reference has it") {
  const std::vector<Sentence> references{{1, 2, 3, 4, 1, 5}, {6, 3, 7, 2, 4, 1, 5}};
  const BleuCounts repeated = count_bleu({1, 1, 1, 1, 1, 1, 1}, references);
  CHECK(repeated.ngrams == Counts{7, 6, 5, 4});
  CHECK(repeated.matches == Counts{2, 0, 0, 0});
  CHECK(bleu(repeated) == 0);
  CHECK(count_bleu({7, 2, 3, 4, 1, 5}, references).matches == Counts{6, 5, 3, 2});
}

TEST_CASE("count_bleu: the reference length is the nearest, and of two the shorter") {
  const std::vector<Sentence> references{Sentence(6), Sentence(2), Sentence(9)};
  CHECK(count_bleu(Sentence(4), references).reference_length == 2);
  CHECK(count_bleu(Sentence(5), references).reference_length == 6);
  CHECK(count_bleu({}, references).reference_length == 2);
}

TEST_CASE("bleu: only a hypothesis that is too short is penalised") {
  const std::vector<Sentence> references{{1, 2, 3, 4, 5, 6}};
  const auto score = [&](const Sentence& words) { return bleu(count_bleu(words, references)); };
  CHECK(score(references[0]) == 1);
  CHECK(score({1, 2, 3, 4}) == doctest::Approx(std::exp(1 - 6.0 / 4)));
  CHECK(score({1, 2, 3, 4, 5, 6, 7}) == doctest::Approx(std::pow(3.0 / 7, 0.25)));
  CHECK(score({}) == 0);
  CHECK(smoothed_bleu(count_bleu({}, references)) == 0);
  CHECK(smoothed_bleu(count_bleu({6, 5, 4, 3, 2, 1}, references)) ==
        doctest::Approx(std::pow(1.0 / (6 * 5 * 4), 0.25)));
}

}  // namespace
}  // namespace rltrain::testing
