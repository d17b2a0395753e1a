#pragma once

#include "bridge/bridge.hpp"

namespace rltrain {

/// The Python program that runs environments. server.py documents its requests.
inline Bridge::Service gymnasium_service() {
  return {
      .key = "env.python",
      .package = "gymnasium",
      .modules = {"errors",       "parts",        "padding",       "spaces",    "metrics",
                  "info_columns", "rows",         "layers",        "values",    "masks",
                  "generators",   "seeding",      "loading",       "wrappers",  "atari",
                  "old_gym",      "factory",      "state_codec",   "saving",    "video",
                  "constants",    "goals",        "batch",         "autoreset", "vector",
                  "copies",       "vector_batch", "agent_factory", "turns",     "parallel_turns",
                  "aec_turns",    "agent_spaces", "agent_batch",   "survey",    "model_renderer",
                  "server"}};
}

}  // namespace rltrain
