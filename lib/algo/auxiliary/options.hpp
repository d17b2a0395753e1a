// The [algorithm.auxiliary.NAME] tables: further heads, which learn to predict something about each
// sample, and so shape the layers below them.
#pragma once

#include "config/fields.hpp"
#include "net/request.hpp"
#include "rl/spaces.hpp"

namespace rltrain {

struct AuxiliaryTask : Options {
  enum class TargetKind { info, reward, observation, next_observation };
  enum class Loss { squared, cross_entropy };

  void declare(Fields& fields) override;
  void validate(const std::string& path) const override;

  const std::string& head() const { return output ? *output : name; }
  TargetKind target_kind() const;
  /// For a target in an observation or the next: the network input of which it is the features.
  std::string input_name() const;
  /// The softmaxes of a cross-entropy, or for a squared error one range. Together they are the
  /// head's columns. Throws KeyError if the observation has no such target.
  std::vector<Range> segments(const Spaces& spaces) const;
  /// The columns that it has in `RowLayout::info`.
  std::size_t info_width() const;
  std::string key(std::string_view own) const;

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
  /// What training environments must keep of `info`, in the order of the tasks.
  std::vector<InfoKey> info_keys() const;
  /// Adds a head for each task. Throws KeyError.
  NetworkRequest add_heads(NetworkRequest request, const Spaces& spaces) const;

 private:
  std::vector<AuxiliaryTask> tasks_;
};

}  // namespace rltrain
