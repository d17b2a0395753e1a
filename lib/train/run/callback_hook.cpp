#include "train/run/callback_hook.hpp"

#include <csignal>

#include "base/text/json.hpp"

namespace rltrain {
namespace {

class CallbackHook final : public SyncHook {
 public:
  CallbackHook(Bridge& caller, const HookContext& context) : caller_(caller), run_(context) {}

  void before_decision(SyncPoint& point) override {
    if (!point.is_log_due) return;
    const std::int64_t step = point.report.step;
    const Value line = metrics_line(step, point.stats.time().total(), point.metrics);
    std::string_view answer = caller_.ask(Bridge::Request::event, to_json(line));
    if (answer == "policy") {
      const Checkpoint checkpoint =
          save_weights(run_.plan, run_.writer.weights_of(run_.models), step);
      answer = caller_.ask(Bridge::Request::take_policy, encode_checkpoint(checkpoint));
    }
    if (answer == "finish") point.report.requests.finish = true;
    if (answer == "pause") point.report.requests.signal = SIGINT;
  }

 private:
  Bridge& caller_;
  const HookContext run_;
};

}  // namespace

std::unique_ptr<SyncHook> make_callback_hook(Bridge& caller, const HookContext& context) {
  return std::make_unique<CallbackHook>(caller, context);
}

}  // namespace rltrain
