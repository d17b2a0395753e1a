// The [algorithm.auxiliary.NAME] tables: further heads, which learn to predict something about each
// sample, and so shape the layers below them.
#pragma once

#include "config/fields.hpp"
#include "net/request.hpp"
#include "rl/spaces/spaces.hpp"

namespace rltrain {

struct AuxiliaryTask : Options {
  enum class TargetKind { info, reward, observation, next_observation };
  enum class Loss { squared, cross_entropy };

  void declare(Fields& fields) override;
  void validate(const std::string& path) const override;

  const std::string& head() const { return output ? *output : name; }
  TargetKind target_kind() const;
  /// For a target in the observation or the next observation: the network input to predict.
  std::string input_name() const;
  /// The head's columns: one range for each softmax of a cross-entropy, or a single range for a
  /// squared error. Throws KeyError if the observation has no such target.
  std::vector<Range> segments(const Spaces& spaces) const;
  /// The number of columns that the target has under Role::info.
  std::size_t info_width() const;
  std::string key(std::string_view field) const;

  std::string name;
  std::optional<std::string> output;
  std::string target;
  Loss loss = Loss::squared;
  Schedule weight{1};
  std::optional<std::size_t> size;
};

class AuxiliaryOptions {
 public:
  void declare(Fields& fields);

  /// In the order of their names.
  const std::vector<AuxiliaryTask>& tasks() const { return tasks_; }
  /// The `info` entries that training environments must keep, in the order of the tasks.
  std::vector<InfoKey> info_keys() const;
  /// Adds a head for each task. Throws KeyError.
  NetworkRequest add_heads(NetworkRequest request, const Spaces& spaces) const;

 private:
  std::vector<AuxiliaryTask> tasks_;
};

}  // namespace rltrain
