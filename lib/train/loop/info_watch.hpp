#pragma once

#include "rl/rollout.hpp"

namespace rltrain {

/// Warns if one policy's agents never give an auxiliary target. That is no error, since the same
/// losses apply to all policies, and the environment has checked that some agent gives it.
class InfoWatch {
 public:
  InfoWatch(std::string policy, const std::vector<InfoKey>& keys, const Spaces& spaces);

  void observe(const Rollout& rollout);

 private:
  struct Target {
    std::string name;
    std::size_t column;  // Its first, in an observation's row.
  };

  std::string policy_;
  std::vector<Target> absent_;
  std::size_t steps_ = 0;
  bool has_seen_ending_ = false;  // Only a last step may have the target.
};

}  // namespace rltrain
