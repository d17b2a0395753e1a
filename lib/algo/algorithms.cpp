// The table of algorithms.
#include "algo/algorithm.hpp"

namespace rltrain {

// Each is defined in the file of its name.
Kind actor_critic_kind(), ppo_kind(), dqn_kind(), pqn_kind(), sac_kind(), td3_kind(), td7_kind(),
    bc_kind();

const Family& algorithm_kinds() {
  static const Family family{{
      actor_critic_kind(),
      ppo_kind(),
      dqn_kind(),
      pqn_kind(),
      sac_kind(),
      td3_kind(),
      td7_kind(),
      bc_kind(),
  }};
  return family;
}

}  // namespace rltrain
