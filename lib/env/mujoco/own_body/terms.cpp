#include "env/mujoco/own_body/terms.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/key_error.hpp"

namespace rltrain {
namespace {

/// A longer delay is no latency, and its queue would take real memory.
constexpr double longest_delay = 1000;

/// Reads a list, or one number as a list of one.
template <class T>
void read_numbers(const Setting& setting, std::vector<T>& numbers) {
  if (!setting.value.is_array()) return decode(setting, numbers.emplace_back());
  decode(setting, numbers);
}

template <class T>
Value write_numbers(const std::vector<T>& numbers) {
  return numbers.empty() ? Value() : numbers.size() == 1 ? Value(numbers[0]) : encode(numbers);
}

template <class T>
Field& add_numbers(Fields& fields, std::string key, std::vector<T>& numbers, std::string help) {
  return fields.add({std::move(key), "number or list", std::move(help),
                     [&numbers](const Setting& setting) {
                       numbers.clear();
                       read_numbers(setting, numbers);
                       if (numbers.empty()) setting.refuse("a number, or a list of some");
                     },
                     [&numbers] { return write_numbers(numbers); }});
}

}  // namespace

void ObservationTerm::declare(Fields& fields) {
  fields.add("of", of, "An array or a sensor").required();
  fields.add("clip", clip, "Clip each value to [-clip, clip]").above(0);
  fields.add("noise", noise, "Add uniform noise in [-noise, noise] to each value").at_least(0);
}

void RewardTerm::declare(Fields& fields) {
  fields.add("of", of,
             "An array or a sensor; unset: an alive bonus of `weight` for each healthy step");
  fields.add("air_time", air_time,
             "Contacts, above 0 when a foot is down: each landing earns its flight minus `target`");
  fields.add("weight", weight, "Multiplies the term");
  fields.choice("norm", norm, {"none", "l1", "l2", "squared", "exp"},
                "The norm of the values; none: their sum; exp: exp(-sum of squares / sigma)");
  fields.add("sigma", sigma, "The width of the norm exp").above(0);
  fields.add("rate", rate, "Use the rate of change per second, over the step");
  const auto read_target = [this](const Setting& setting) {
    setting.value.is_string() ? decode(setting, target_of) : read_numbers(setting, target);
  };
  const auto write_target = [this] {
    return target_of ? Value(*target_of) : write_numbers(target);
  };
  fields.add({"target", "number, list or string", "Subtracted from the values before the norm",
              read_target, write_target});
}

void RewardTerm::validate(const std::string& path) const {
  const auto refuse = [&](const char* problem) {
    throw KeyError(path, fmt::format("'{}' {}", path, problem));
  };
  const bool measures = norm != Norm::none || rate || target_of;
  if (air_time && (air_time->empty() || of || measures || target.size() > 1))
    refuse("must list some contacts in air_time, with only a weight and one number as the target");
  if (!air_time && !of && (measures || !target.empty())) refuse("must say what it is `of`");
  if (sigma.has_value() != (norm == Norm::exp))
    refuse(sigma ? "has a sigma, which only norm = \"exp\" reads" : "needs a sigma for its norm");
}

void HealthLimit::declare(Fields& fields) {
  fields.add("of", of, "An array or a sensor").required();
  const auto read = [this](const Setting& setting) {
    const Value::Array ends = setting.value.is_array() ? setting.value.items() : Value::Array();
    if (ends.size() != 2 || !std::ranges::all_of(ends, &Value::is_number) ||
        !(ends[0].number() <= ends[1].number()))
      setting.refuse("[low, high]", "an open end is inf or -inf");
    within = {ends[0].number(), ends[1].number()};
  };
  const auto write = [this] { return Value(Value::Array{within[0], within[1]}); };
  fields.add({"within", "list of numbers", "The healthy range: [low, high]", read, write})
      .required();
}

void ActionOptions::declare(Fields& fields) {
  const auto read_around = [this](const Setting& setting) {
    is_around_keyframe = setting.value.is_string();
    if (is_around_keyframe) {
      decode_choice(setting, {"keyframe"});
    } else {
      read_numbers(setting, around);
    }
  };
  fields.add({"around", "\"keyframe\", number or list", "The controls at the action's centre",
              read_around,
              [this] { return is_around_keyframe ? Value("keyframe") : write_numbers(around); }});
  add_numbers(fields, "scale", scale, "How far a control can go from the centre").above(0);
  add_numbers(fields, "delay", delay, "Steps until an action takes effect; or [low, high]")
      .at_most(longest_delay);
}

void ActionOptions::validate(const std::string& path) const {
  if (scale.empty() == (is_around_keyframe || !around.empty()))
    throw KeyError(path, fmt::format("'{}' needs both `around` and `scale`, or neither", path));
  if (delay.size() > 2 || !std::ranges::is_sorted(delay))
    Setting{encode(delay), join_key(path, "delay")}.refuse("a number of steps, or [low, high]");
}

void CommandOptions::declare(Fields& fields) {
  add_numbers(fields, "low", low, "The least of each number").required();
  add_numbers(fields, "high", high, "The greatest of each number").required();
  fields.add("every", every, "Steps between draws; unset: one for each episode").at_least(1);
}

void CommandOptions::validate(const std::string& path) const {
  if (std::ranges::equal(low, high, std::less_equal())) return;
  throw KeyError(path, fmt::format("'{}' needs as many numbers in `low` as in `high`, and none "
                                   "above its partner",
                                   path));
}

void PushOptions::declare(Fields& fields) {
  fields.add("every", every, "Steps between pushes").at_least(1).required();
  fields.add("speed", speed, "The most horizontal speed that a push adds").at_least(0).required();
}

void GaitOptions::declare(Fields& fields) {
  fields.add("period", period, "Seconds in a stride").above(0).required();
  add_numbers(fields, "phases", phases, "For each foot: when it lifts, as a fraction of the stride")
      .at_least(0)
      .below(1)
      .required();
  fields.add("swing", swing, "The fraction of a stride that a foot is in the air")
      .above(0)
      .below(1);
  fields.add("lift", lift, "The peak of gait.height").at_least(0);
}

}  // namespace rltrain
