#include "base/error.hpp"
#include "rl/replay/observation_codec.hpp"
#include "store/migration/run_state.hpp"

namespace rltrain::format_1 {
namespace {

/// Encodes one ring's observations from the oldest to the latest, each in its old position.
void encode_ring(Tensors& tensors, const std::string& ring, const Spaces& spaces,
                 ObservationCodec& codec) {
  std::size_t size = 0, latest = 0;
  const Archive from = Archive::loading_from(tensors).within(ring);
  from.scalar("size", size);
  from.scalar("latest", latest);
  // After the observation come the action, the reward and how the step ended.
  const std::size_t rest = spaces.action_width() + 2;
  std::vector<float> entry(spaces.observation_width() + rest);
  if (from.size_of("cells") / entry.size() != size) throw Failure("its replay is incomplete");
  const ByteSource whole = tensors.at(ring + ".cells").bytes;

  MatrixBuffer buffer;
  const Matrix cells = buffer.reshape(size, codec.width() + rest);
  std::span<const float> previous;
  for (std::size_t age = 1; age <= size; ++age) {
    const std::size_t position = (latest + age) % size, bytes = entry.size() * sizeof(float);
    whole.read(position * bytes, {reinterpret_cast<char*>(entry.data()), bytes});
    codec.encode(entry, previous, cells.row(position));
    copy_row(std::span(entry).last(rest), cells.row(position).last(rest).data());
    previous = cells.row(position);
  }
  Archive::saving_to(tensors).within(ring).array("cells", cells.flat());
}

void share_frames(Tensors& tensors, const std::string& replay, const Spaces& spaces) {
  ObservationCodec codec(spaces);
  if (!codec.has_stacks() || tensors.contains(replay + ".frames.0.count")) return;
  for (std::size_t ring = 0; tensors.contains(fmt::format("{}.{}.size", replay, ring)); ++ring)
    encode_ring(tensors, fmt::format("{}.{}", replay, ring), spaces, codec);
  Tensors borrowed;
  codec.persist(Archive::saving_to(borrowed).within(replay + ".frames"));
  for (const auto& [name, tensor] : borrowed)
    tensors[name] = {tensor.type, tensor.shape, ByteSource(tensor.bytes.to_string())};
}

}  // namespace

void upgrade_replays(Checkpoint& checkpoint, const Value& config) {
  Tensors& tensors = checkpoint.tensors;
  for (const std::string& learner : scopes_of(checkpoint, ".learner.random")) {
    const std::string replay = learner + ".learner.replay";
    // Whole stacks are from before a run could have several policies.
    if (checkpoint.spaces.size() == 1 && tensors.contains(replay + ".0.size"))
      share_frames(tensors, replay, checkpoint.spaces.front().spaces);
    if (!(setting(config, "algorithm.hindsight").number() > 0)) continue;
    // Without saved residuals, all are measured as the run resumes.
    const auto saved = tensors.extract(replay + ".sampler.residuals");
    tensors[replay + ".hindsight.residuals"] =
        saved ? saved.mapped() : Tensor{ElementType::f32, {0}, ByteSource(std::string())};
  }
}

}  // namespace rltrain::format_1
