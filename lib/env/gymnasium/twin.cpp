#include "env/gymnasium/twin.hpp"

#include "base/bytes.hpp"
#include "base/json.hpp"
#include "config/key_error.hpp"
#include "env/gymnasium/bridge.hpp"
#include "env/gymnasium/options.hpp"

namespace rltrain {
namespace {

class Twinned final : public Wrapper {
 public:
  Twinned(const NativeEnvironment& native, std::unique_ptr<Environment> owner, double timeout)
      : Wrapper(std::move(owner)), bridge(default_python, timeout), native_(native) {}

  void reset(std::size_t slot, Seed seed, std::span<float> observation) override {
    Wrapper::reset(slot, seed, observation);
    ++episodes_;
    draw();
  }

  void step(const BatchStep& step) override {
    Wrapper::step(step);
    if (step.endings[0] != Ending::none) ++episodes_;
    draw();
  }

  Bridge bridge;

 private:
  void draw() {
    if (episodes_ > 1) return;
    const std::vector<double> pose = native_.pose(0);
    std::string message;
    pack_all(message, std::span(pose));
    bridge.ask(Bridge::Request::pose, message);
  }

  const NativeEnvironment& native_;
  std::size_t episodes_ = 0;
};

}  // namespace

Filming film_through_twin(std::unique_ptr<NativeEnvironment> native, const std::string& id,
                          const Value& arguments, const Value& constants, double timeout) try {
  const NativeEnvironment& played = *native;
  auto twinned = std::make_unique<Twinned>(played, std::move(native), timeout);
  Bridge& bridge = twinned->bridge;
  bridge.ask(Bridge::Request::open, to_json(Value::table({{"id", id},
                                                          {"options", arguments},
                                                          {"attributes", constants},
                                                          {"slots", 1},
                                                          {"film", true}})));
  return {std::move(twinned),
          [&bridge] { return std::string(bridge.ask(Bridge::Request::develop)); }};
} catch (const KeyError& error) {
  throw UsageError(
      std::string(error.what()) +
      "\n  --video needs a python3 on PATH that has gymnasium, its renderer and pillow");
}

}  // namespace rltrain
