#include "config/codec.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <cstdlib>

#include "base/text/quantities.hpp"
#include "base/text/suggestion.hpp"
#include "config/fields.hpp"
#include "config/key_error.hpp"
#include "config/toml_writer.hpp"

namespace rltrain {
namespace {

/// Far above any real run, and far enough below 2^63 that sums of steps cannot overflow.
constexpr std::int64_t max_integer = std::int64_t{1} << 60;
/// Small enough that a sum of many products of two counts fits in 64 bits.
constexpr std::int64_t max_count = 100'000'000;

template <class Number>
bool parse_exact(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

/// The setting as a number. A quoted number is accepted, as templates and spreadsheets produce
/// them.
Value as_number(const Setting& setting, std::string_view wanted) {
  if (setting.value.is_number()) return setting.value;
  if (!setting.value.is_string()) setting.refuse(wanted);
  std::string text(trim(setting.value.string()));
  std::erase(text, '_');
  if (std::int64_t integer = 0; parse_exact(text, integer)) return integer;
  if (double number = 0; parse_exact(text, number)) return number;
  setting.refuse(wanted, text.find(',') != std::string::npos
                             ? "no decimal comma or thousands separator: write 0.99 and 500_000"
                             : "");
}

void check_bounds(const Setting& setting, double number) {
  if (!setting.bounds.contains(number)) setting.refuse(setting.bounds.describe());
}

struct Ramp : Options {
  Bounds bounds;
  Schedule schedule;

  void declare(Fields& fields) override {
    fields.add("from", schedule.from, "The value at step 0").required().bounds = bounds;
    fields.add("to", schedule.to, "The final value").bounds = bounds;
    fields.add("over", schedule.over, "Steps until the final value").at_least(1);
    fields.add("share", schedule.share, "Steps until the final value, as a fraction of run.steps")
        .above(0);
    fields
        .add("half_at", schedule.half_at,
             "Also divide the ramp's distance from `to` by sqrt(1 + 3 * step / half_at)")
        .at_least(1);
    fields.add({.key = "then",
                .type = "list",
                .help = "Pairs of a step and the value from there on",
                .read = [this](const Setting& setting) { read_jumps(setting); },
                .write = [this] { return write_jumps(); }});
  }

  void validate(const std::string& path) const override {
    if (schedule.to ||
        (!schedule.then.empty() && !schedule.over && !schedule.share && !schedule.half_at))
      return;
    throw KeyError(path, fmt::format("'{}' is required", join_key(path, "to")));
  }

  void read_jumps(const Setting& setting) {
    constexpr const char* wanted = "a list of [step, value], with rising steps";
    if (!setting.value.is_array()) setting.refuse(wanted);
    for (const Value& pair : setting.value.items()) {
      if (!pair.is_array() || pair.items().size() != 2) setting.refuse(wanted);
      Schedule::Jump jump{};
      decode({pair.items()[0], setting.key, {.low = {{1, true}}}}, jump.step);
      decode({pair.items()[1], setting.key, bounds}, jump.value);
      if (!schedule.then.empty() && jump.step <= schedule.then.back().step) setting.refuse(wanted);
      schedule.then.push_back(jump);
    }
  }

  Value write_jumps() const {
    Value::Array pairs;
    for (const auto [step, value] : schedule.then) pairs.emplace_back(Value::Array{step, value});
    return pairs.empty() ? Value() : pairs;
  }
};

}  // namespace

bool Bounds::contains(double number) const {
  return (!low || number > low->value || (low->inclusive && number == low->value)) &&
         (!high || number < high->value || (high->inclusive && number == high->value));
}

std::string Bounds::describe() const {
  Names parts;
  if (low) parts.push_back(fmt::format("{} {}", low->inclusive ? "at least" : "above", low->value));
  if (high)
    parts.push_back(fmt::format("{} {}", high->inclusive ? "at most" : "below", high->value));
  return join(parts, " and ");
}

void Setting::refuse(std::string_view wanted, std::string hint) const {
  const std::string found = value.is_table() ? "a table" : to_inline_toml(value);
  throw KeyError(key, fmt::format("'{}' must be {}, not {}", key, wanted, found), std::move(hint));
}

std::size_t decode_choice(const Setting& setting, const Names& names) {
  if (!setting.value.is_string()) setting.refuse("a string", "choose from " + join(names));
  const std::string_view word = trim(setting.value.string());
  if (const auto position = find_name(names, word)) return *position;
  throw KeyError(setting.key,
                 fmt::format("'{}' cannot be {}", setting.key, to_inline_toml(setting.value)),
                 offer_names(names, word));
}

void decode(const Setting& setting, bool& field) {
  const std::string word = setting.value.is_string() ? lowercase(trim(setting.value.string()))
                                                     : to_inline_toml(setting.value);
  if (word != "true" && word != "false") setting.refuse("true or false");
  field = word == "true";
}

void decode(const Setting& setting, std::int64_t& field) {
  const Value value = as_number(setting, "an integer");
  const double number = value.number();
  if (number != std::trunc(number)) setting.refuse("an integer");
  check_bounds(setting, number);
  if (std::abs(number) > static_cast<double>(max_integer)) {
    setting.refuse("an integer no larger than 2^60");
  }
  field = value.is_integer() ? value.integer() : static_cast<std::int64_t>(number);
}

void decode(const Setting& setting, std::size_t& field) {
  std::int64_t count = 0;
  decode(setting, count);
  if (count < 0) setting.refuse("at least 0");
  if (count > max_count) {
    setting.refuse("at most " + format_count(max_count));
  }
  field = static_cast<std::size_t>(count);
}

void decode(const Setting& setting, double& field) {
  field = as_number(setting, "a number").number();
  if (!std::isfinite(field)) setting.refuse("a finite number");
  check_bounds(setting, field);
}

void decode(const Setting& setting, std::string& field) {
  if (!setting.value.is_string()) setting.refuse("a string", "put it in quotes");
  field = setting.value.string();
}

void decode(const Setting& setting, Path& field) {
  std::string text;
  decode(setting, text);
  if (text.empty()) setting.refuse("a path");
  const char* home = std::getenv("HOME");
  if (text.starts_with("~/") && home != nullptr) text.replace(0, 1, home);
  const auto& source = setting.value.origin.source;
  const Path whole = std::filesystem::absolute(source ? source->directory / text : Path(text));
  // Normalizes the path, except for ".." after a symbolic link, where that would change the target.
  field.clear();
  for (const Path& part : whole) {
    std::error_code unreadable;
    if (part == ".." && field.filename() != ".." &&
        !std::filesystem::is_symlink(field, unreadable)) {
      field = field.parent_path();
    } else if (part != ".") {
      field /= part;
    }
  }
}

void decode(const Setting& setting, Schedule& field) {
  Ramp ramp;
  ramp.bounds = setting.bounds;
  if (setting.value.is_table()) {
    read_options(ramp, setting.value, setting.key);
    if (ramp.schedule.over) ramp.schedule.share.reset();
  } else {
    decode(setting, ramp.schedule.from);
  }
  field = ramp.schedule;
}

void decode(const Setting& setting, Value& table) {
  if (!setting.value.is_table()) setting.refuse("a table");
  table = setting.value;
}

Value encode(const Path& field) { return field.string(); }

Value encode(const Schedule& field) {
  if (!field.to && field.then.empty()) return field.from;
  Ramp ramp;
  ramp.schedule = field;
  return write_options(ramp);
}

}  // namespace rltrain
