#include "env/gymnasium/renderer.hpp"

#include "base/bytes.hpp"
#include "base/text/json.hpp"
#include "config/key_error.hpp"
#include "env/gymnasium/options.hpp"
#include "env/gymnasium/service.hpp"

namespace rltrain {
namespace {

class RenderWrapper final : public Wrapper {
 public:
  RenderWrapper(const NativeEnvironment& native, std::unique_ptr<Environment> owner, double timeout)
      : Wrapper(std::move(owner)),
        bridge(gymnasium_service(), default_python, timeout),
        native_(native) {}

  void reset(std::size_t env_index, Seed seed, const BatchStep& step) override {
    Wrapper::reset(env_index, seed, step);
    ++episodes_;
    draw();
  }

  void step(const BatchStep& step) override {
    Wrapper::step(step);
    if (step.dones[0] != DoneType::none) ++episodes_;
    draw();
  }

  std::string encode_video() override {
    episodes_ = 0;
    return std::string(bridge.ask(Bridge::Request::encode_video));
  }

  Bridge bridge;

 private:
  void draw() {
    if (episodes_ > 1) return;
    const std::vector<double> render_state = native_.render_state(0);
    std::string message;
    pack_all(message, std::span(render_state));
    bridge.ask(Bridge::Request::render_state, message);
  }

  const NativeEnvironment& native_;
  std::size_t episodes_ = 0;
};

}  // namespace

std::unique_ptr<Environment> record_with_renderer(std::unique_ptr<NativeEnvironment> native,
                                                  const std::string& id, const Value& arguments,
                                                  const Value& constants,
                                                  const EnvRequest& request) try {
  // The arguments come from a checkpoint, and a native task's checkpoint needs no --trust.
  if (has_python_expression(arguments))
    throw UsageError("a video cannot show a model whose name starts with \"py:\"");
  const NativeEnvironment& played = *native;
  auto rendered = std::make_unique<RenderWrapper>(played, std::move(native), request.timeout);
  rendered->bridge.ask(Bridge::Request::open,
                       to_json(Value::table({{"id", id},
                                             {"options", arguments},
                                             {"attributes", constants},
                                             {"num_envs", 1},
                                             {"record_video", request.video_format.value()}})));
  return rendered;
} catch (const KeyError& error) {
  throw UsageError(std::string(error.what()) +
                   "\n  a video needs a python3 on PATH that has gymnasium, its renderer, and "
                   "pillow or for an MP4 imageio-ffmpeg");
}

}  // namespace rltrain
