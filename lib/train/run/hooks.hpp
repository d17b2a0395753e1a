#pragma once

#include "train/collect/opponent_pool.hpp"
#include "train/loop/event_schedule.hpp"
#include "train/run/scorer.hpp"

namespace rltrain {

/// What the hooks work with. All of it outlives them.
struct HookContext {
  const Plan& plan;
  EventSchedule schedule;
  Models& models;
  OpponentPool* pool;  // Null without self-play.
  Scorer& scorer;
  RunWriter& writer;
  Log& log;
};

/// The root's jobs at a sync point, in the order in which they are done.
SyncHooks make_hooks(const HookContext& context);

}  // namespace rltrain
