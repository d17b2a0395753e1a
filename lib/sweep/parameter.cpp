#include "sweep/parameter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text/quantities.hpp"
#include "config/codec.hpp"
#include "config/key_error.hpp"

namespace rltrain {
namespace {

using Domain = SweepParameter::Domain;

constexpr const char* forms =
    "write a list, or { log = [low, high] }, or the same with uniform or int";

std::string key_in_file(const std::string& key) { return "sweep.parameters." + key; }

SweepParameter read_range(const std::string& key, Domain domain, const Value& ends) {
  const Setting setting{ends, key_in_file(key),
                        domain == Domain::log ? Bounds{.low = {{0, false}}} : Bounds{}};
  std::vector<double> limits;
  decode(setting, limits);
  if (limits.size() != 2 || limits[0] >= limits[1])
    setting.refuse("a range [low, high] with low below high");
  if (std::vector<std::int64_t> whole; domain == Domain::integer) decode(setting, whole);
  SweepParameter parameter{key, domain, {limits[0], limits[1]}};
  parameter.values[0].origin = ends.origin;
  return parameter;
}

void read_into(std::vector<SweepParameter>& parameters, const std::string& key,
               const Value& value) {
  if (value.is_array() && !value.items().empty()) {
    parameters.push_back({key, Domain::list, value.items()});
    return;
  }
  if (!value.is_table() || (!key.empty() && value.members().empty()))
    Setting{value, key_in_file(key)}.refuse("values to try", forms);
  const Value::Table& members = value.members();
  // At the top, "log" is the config's table of that name.
  if (!key.empty() && members.size() == 1) {
    if (const auto form = find_name(Names{"log", "uniform", "int"}, members[0].key)) {
      parameters.push_back(read_range(key, static_cast<Domain>(*form + 1), members[0].value));
      return;
    }
  }
  for (const auto& [name, below] : members) read_into(parameters, join_key(key, name), below);
}

/// Rounds a draw to four digits for readability, unless that would leave the range or move it
/// noticeably.
double to_four_digits(double value, double low, double high) {
  const double short_value = rounded(value);
  const bool is_harmless = short_value >= low && short_value <= high &&
                           std::abs(short_value - value) < (high - low) / 1000;
  return is_harmless ? short_value : value;
}

}  // namespace

Value SweepParameter::draw(Seed seed) const {
  Random random(seed / key);
  if (domain == Domain::list) return values[random.below(values.size())];
  const double low = values[0].number();
  const double high = values[1].number();
  Value drawn;
  if (domain == Domain::integer) {
    drawn = static_cast<std::int64_t>(std::floor(random.uniform(low, high + 1)));
  } else {
    const double exact = domain == Domain::log ? low * std::pow(high / low, random.uniform())
                                               : random.uniform(low, high);
    drawn = to_four_digits(exact, low, high);
  }
  return with_origin(drawn);
}

Value SweepParameter::perturb(const Value& value, Seed seed) const {
  const bool goes_up = Random(seed / key / "direction").below(2) == 1;
  if (domain == Domain::list) {
    const auto place = std::ranges::find(values, value) - values.begin() + (goes_up ? 1 : -1);
    return values[std::clamp<std::ptrdiff_t>(place, 0, std::ssize(values) - 1)];
  }
  const double low = values[0].number(), high = values[1].number();
  // In a linear range a factor would never leave 0, so the move is a share of the range.
  const double shift = std::max((high - low) / 5, domain == Domain::integer ? 1.0 : 0.0);
  const double moved =
      std::clamp(domain == Domain::log ? value.number() * (goes_up ? 1.25 : 0.8)
                                       : value.number() + (goes_up ? shift : -shift),
                 low, high);
  return with_origin(domain == Domain::integer ? Value(std::llround(moved))
                                               : Value(to_four_digits(moved, low, high)));
}

Value SweepParameter::with_origin(Value value) const {
  const auto listed = std::ranges::find(values, value);
  value.origin = (domain == Domain::list && listed != values.end() ? *listed : values[0]).origin;
  return value;
}

std::vector<SweepParameter> read_parameters(const Value& table) {
  std::vector<SweepParameter> parameters;
  read_into(parameters, "", table);
  for (const SweepParameter& parameter : parameters) {
    if (parameter.key == "run.seed") {
      throw KeyError(key_in_file(parameter.key),
                     "a seed is not a parameter: the luckiest would win", "use sweep.seeds");
    }
    if (std::ranges::count(parameters, parameter.key, &SweepParameter::key) > 1) {
      throw KeyError(key_in_file(parameter.key),
                     fmt::format("'{}' is a parameter twice", parameter.key));
    }
  }
  return parameters;
}

}  // namespace rltrain
