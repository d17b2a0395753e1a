#include <cfloat>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "base/checksum.hpp"
#include "base/error.hpp"
#include "base/os/replace_file.hpp"
#include "base/parameters.hpp"
#include "base/text/encoding.hpp"
#include "base/text/json.hpp"
#include "base/text/strings.hpp"
#include "base/text/suggestion.hpp"
#include "rl/spaces/action_scale.hpp"
#include "rl/spaces/spaces_json.hpp"
#include "support/support.hpp"

namespace rltrain::testing {
namespace {

TEST_CASE("crc32c: gives the standard check value, in one piece or two") {
  CHECK(crc32c("123456789") == 0xe3069283);
  CHECK(crc32c("6789", crc32c("12345")) == 0xe3069283);
}

TEST_CASE("decode_text: UTF-16 keeps surrogate pairs, and reads on after an unpaired one") {
  using namespace std::string_literals;
  CHECK(decode_text("\xff\xfe\x3d\xd8\x00\xde\xac\x20"s) == "\U0001f600\u20ac");
  CHECK(decode_text("\xfe\xff\xd8\x3d\xde\x00\x20\xac"s) == "\U0001f600\u20ac");
  CHECK(decode_text("#\0\x00\xdc\r\0\n\0x\0\n"s) == "#\xff\nx");
}

TEST_CASE("Seed: paths that would collide under addition give distinct streams") {
  std::set<std::uint64_t> seen;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    for (std::uint64_t worker = 0; worker < 20; ++worker) {
      for (const char* purpose : {"train", "eval"})
        seen.insert(Random(Seed(seed) / purpose / worker).bits());
    }
  }
  CHECK(seen.size() == 800);
}

TEST_CASE("Random: normal draws have the moments of a Gaussian") {
  Random random;
  constexpr int draws = 200'000;
  double first = 0, second = 0, fourth = 0;
  for (int i = 0; i < draws; ++i) {
    const double x = random.normal();
    first += x / draws;
    second += x * x / draws;
    fourth += x * x * x * x / draws;
  }
  CHECK(std::abs(first) < 0.01);
  CHECK(std::abs(second - 1) < 0.015);
  CHECK(std::abs(fourth - 3) < 0.1);
}

TEST_CASE("Random: shuffle reaches every permutation") {
  Random random;
  std::set<std::vector<std::size_t>> orders;
  for (int i = 0; i < 500; ++i) {
    std::vector<std::size_t> order{0, 1, 2, 3};
    random.shuffle(order);
    orders.insert(order);
  }
  CHECK(orders.size() == 24);
}

TEST_CASE("closest_name: matches typos, initials and longer spellings") {
  const Names names{"lr", "entropy", "workers", "gamma"};
  CHECK(closest_name(names, "gamam") == "gamma");
  CHECK(closest_name(names, "learning_rate") == "lr");
  CHECK(closest_name(names, "num_workers") == "workers");
  CHECK(!closest_name(names, "banana"));
}

TEST_CASE("shell_quote: quotes only when needed, and escapes apostrophes") {
  CHECK(shell_quote("runs/a-1") == "runs/a-1");
  CHECK(shell_quote("it's $HOME") == R"('it'\''s $HOME')");
}

TEST_CASE("json: numbers round-trip exactly, and deep nesting is rejected") {
  const Value value =
      Value::table({{"a", 0.1}, {"b", std::int64_t{1} << 60}, {"c", Value::Array{"x\n", true}}});
  CHECK(parse_json(to_json(value)) == value);
  CHECK(to_json(std::nan("")) == "null");
  check_error([] { parse_json(std::string(500, '[') + std::string(500, ']')); },
              "nested more than 100 deep");
}

TEST_CASE("ActionScale: to_environment offsets choices and clips reals") {
  const Spaces spaces{{{"observation", {2}}},
                      {{.choices = 2, .start = 10}, {.low = {-1, 0}, .high = {1, INFINITY}}}};
  Floats actual(3);
  ActionScale().to_environment(spaces, Floats{1, 2, 50}, actual);
  CHECK(actual == Floats{11, 1, 50});
  CHECK(spaces_from_value(parse_json(to_json(to_value(spaces)))) == spaces);
}

TEST_CASE("persist_parameter: saves a transposed weight in PyTorch's shape") {
  ParameterLayout layout;
  layout.start_group("all");
  layout.add({.name = "w", .shape = {2, 3}, .is_transposed = true});
  Floats memory{1, 4, 2, 5, 3, 6};
  Tensors tensors;
  persist_parameter(Archive::saving_to(tensors), layout.parameters()[0], memory);
  Floats file(6);
  Archive::loading_from(tensors).tensor("w", std::span(file), {2, 3});
  CHECK(file == Floats{1, 2, 3, 4, 5, 6});
  check_error([&] { Archive::loading_from(tensors).tensor("w", std::span(file), {3, 2}); },
              "has shape [2, 3], but [3, 2]");
}

TEST_CASE("replace_file: a failed write leaves the old file") {
  const TemporaryDirectory directory;
  const Path path = directory.write("file", "old");
  const auto fail_midway = [](File& file) {
    file.write("ne");
    throw Failure("No space left on device");
  };
  check_error([&] { replace_file(path, fail_midway, Durability::crash, {}); }, "No space left");
  CHECK(std::distance(std::filesystem::directory_iterator(directory.path()), {}) == 1);
  CHECK(read_file(path) == "old");
  replace_file(
      path, [](File& file) { file.write("new"); }, Durability::power_cut,
      directory.path() / "backup");
  CHECK(read_file(path) == "new");
  CHECK(read_file(directory.path() / "backup") == "old");
}

TEST_CASE("replace_file: of two writers at once, the file is whole from the one that ends last") {
  const TemporaryDirectory directory;
  const Path path = directory.path() / "file";
  const auto write_around_another = [&](File& file) {
    file.write("first ");
    replace_file(path, "the other writer's longer text");
    file.write("writer");
  };
  replace_file(path, write_around_another, Durability::crash, {});
  CHECK(read_file(path) == "first writer");
}

TEST_CASE("a large table finds its keys after it is copied, extended and edited") {
  Value table = Value::table();
  for (int i = 0; i < 200; ++i) table.set(std::to_string(i), i);
  Value copy = table;
  copy.set("more", 1);
  CHECK(std::as_const(table).find("more") == nullptr);
  table.set("other", 2);
  CHECK(copy.find("other") == nullptr);
  CHECK(table.at("other") == 2);
  table.erase("7");
  table.members().front().key = "renamed";
  CHECK(table.find("0") == nullptr);
  CHECK(table.at("renamed") == 0);
  CHECK(table.at("199") == 199);
  CHECK(copy.at("7") == 7);
}

TEST_CASE("Random: normal draws match the Gaussian density far into the tails") {
  constexpr int draws = 4'000'000;
  Random random;
  std::map<int, double> counts;
  for (int i = 0; i < draws; ++i) ++counts[static_cast<int>(std::floor(4 * random.normal()))];
  for (int bin = -18; bin < 18; ++bin) {
    const auto below = [](int edge) { return std::erfc(-edge / 4.0 / std::sqrt(2.0)) / 2; };
    const double expected = draws * (below(bin + 1) - below(bin));
    CHECK(std::abs(counts[bin] - expected) < 4 * std::sqrt(expected));
  }
}

TEST_CASE("is_finite: finds NaN or infinity at any position") {
  for (std::size_t place = 0; place < 40; ++place) {
    Floats values(40, place % 2 == 0 ? FLT_MAX : -FLT_MAX);
    CHECK(is_finite(values));
    for (const float fault : {NAN, -NAN, INFINITY, -INFINITY}) {
      values[place] = fault;
      CHECK(!is_finite(values));
    }
  }
}

}  // namespace
}  // namespace rltrain::testing
