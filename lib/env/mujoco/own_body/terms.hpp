// The tables within Mujoco-v0's options. Each `of` string names a Selection.
#pragma once

#include <array>

#include "config/fields.hpp"

namespace rltrain {

template <class T>
using Named = std::vector<std::pair<std::string, T>>;

inline constexpr std::string_view command_prefix = "commands.";

struct ObservationTerm : Options {
  std::string of;
  std::optional<double> clip, noise;

  void declare(Fields& fields) override;
};

struct RewardTerm : Options {
  enum class Norm { none, l1, l2, squared, exp };

  std::optional<std::string> of;
  std::optional<Names> air_time;
  double weight = 1;
  Norm norm = Norm::none;
  std::optional<double> sigma;
  bool rate = false;
  /// A constant target: one number for all elements, or one for each. `target_of` instead names
  /// another Selection as the target.
  std::vector<double> target;
  std::optional<std::string> target_of;

  void declare(Fields& fields) override;
  void validate(const std::string& path) const override;
  bool tracks_command() const { return target_of && trim(*target_of).starts_with(command_prefix); }
};

struct HealthLimit : Options {
  std::string of;
  std::array<double, 2> within{};

  void declare(Fields& fields) override;
};

struct ActionOptions : Options {
  /// The controls at the action's centre, unless `is_around_keyframe`. Each list has one number for
  /// all controls, or one for each. Without `scale`, the action spans each ctrlrange.
  std::vector<double> around, scale;
  bool is_around_keyframe = false;
  /// The fewest and the most steps, or one number for both.
  std::vector<std::size_t> delay;

  void declare(Fields& fields) override;
  void validate(const std::string& path) const override;
};

struct CommandOptions : Options {
  std::vector<double> low, high;
  std::optional<std::size_t> every;

  void declare(Fields& fields) override;
  void validate(const std::string& path) const override;
};

struct PushOptions : Options {
  std::size_t every = 1;
  double speed = 0;

  void declare(Fields& fields) override;
};

struct GaitOptions : Options {
  double period = 1;
  std::vector<double> phases;
  double swing = 0.5;
  double lift = 0;

  void declare(Fields& fields) override;
};

}  // namespace rltrain
