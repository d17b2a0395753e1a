// A replay of stacked frames.
#include <algorithm>
#include <array>
#include <utility>

#include "rl/replay/buffer.hpp"
#include "store/migration/upgrade.hpp"
#include "support/support.hpp"

namespace rltrain::testing {
namespace {

constexpr std::size_t frames = 4, frame_bytes = 17 * 19, capacity = 20;

/// Plays one environment into replays, and remembers every observation by its number.
class Player {
 public:
  /// Unless `is_stacked`, all frames change at every step.
  explicit Player(bool is_stacked) : is_stacked_(is_stacked), latest_(layout_.width) { start(); }

  void step(const std::vector<ReplayBuffer*>& buffers) {
    rollout_.restart();
    const Rollout::Step step = rollout_.append();
    std::ranges::copy(latest_, step.observations.data);
    step.starts[0] = std::exchange(is_at_start_, false) ? 1 : 0;
    step.dones[0] = random_.below(7) == 0 ? DoneType::truncated : DoneType::none;
    for (std::size_t i = 0; i < (is_stacked_ ? 1 : frames); ++i) push(new_frame());
    number();
    if (step.dones[0] == DoneType::truncated) {
      rollout_.keep_final_observation(0, latest_);
      start();
    }
    std::ranges::copy(latest_, step.next_observations.data);
    rollout_.lengths = {1};
    for (ReplayBuffer* buffer : buffers) buffer->add(rollout_);
  }

  /// Checks that every transition has the observations that were played.
  void check_all(const ReplayBuffer& buffer) const {
    ReplayBatch batch;
    for (std::size_t position = 0; position < capacity; ++position) {
      if (buffer.is_transition({0, position})) batch.indices.push_back({0, position});
    }
    REQUIRE(!batch.indices.empty());
    buffer.gather({0, 1, 1, Preprocessor({})}, batch);
    for (std::size_t row = 0; row < batch.indices.size(); ++row) {
      const auto number = static_cast<std::size_t>(batch.observations.view().row(row)[0]);
      CHECK(std::ranges::equal(std::as_bytes(batch.observations.view().row(row)),
                               std::as_bytes(std::span(played_.at(number)))));
      CHECK(std::ranges::equal(std::as_bytes(batch.next_observations.view().row(row)),
                               std::as_bytes(std::span(played_.at(number + 1)))));
    }
  }

  const Spaces spaces{{{"observation.number", {1}},
                       {"observation.image", {frames, 17, 19}, ObservationPart::Type::byte}},
                      {{.choices = 2}},
                      true};

 private:
  using Frame = std::array<std::uint8_t, frame_bytes>;

  Frame new_frame() {
    Frame frame{};
    std::ranges::generate(frame, [&] { return random_.below(256); });
    return frame;
  }
  void push(const Frame& frame) {
    std::uint8_t* const stack = bytes_in(layout_.parts[1].of(latest_));
    std::ranges::copy(frame, std::shift_left(stack, stack + frames * frame_bytes, frame_bytes));
  }
  void number() {
    latest_.front() = latest_.back() = static_cast<float>(played_.size());
    played_.push_back(latest_);
  }
  void start() {
    const Frame first = new_frame();
    for (std::size_t i = 0; i < frames; ++i) push(first);
    number();
    is_at_start_ = true;
  }

  bool is_stacked_;
  RowLayout layout_ = spaces.row_layout();
  Random random_;
  Rollout rollout_{spaces, 1};
  Floats latest_;
  std::vector<Floats> played_;
  bool is_at_start_ = true;
};

Tensors saved(ReplayBuffer& buffer) {
  Tensors tensors;
  buffer.persist(Archive::saving_to(tensors));
  return tensors;
}

TEST_CASE("replay: a stack's frames are stored once, and any picture comes back as it was") {
  for (const bool is_stacked : {true, false}) {
    Player player(is_stacked);
    ReplayBuffer buffer(player.spaces, 1, capacity);
    for (int step = 0; step < 200; ++step) {
      player.step({&buffer});
      player.check_all(buffer);
    }
    const std::size_t stored = saved(buffer).at("frames.0.0").shape[0] / ((frame_bytes + 3) / 4);
    if (is_stacked) CHECK(stored <= capacity + frames - 1);
    if (!is_stacked) CHECK(stored > 3 * capacity);
  }
}

TEST_CASE("observation codec: frames are shared whichever way, and however far, a stack moves") {
  constexpr std::size_t depth = 6, frame_floats = 64;
  const Spaces spaces{{{"observation", {depth, frame_floats}}}, {{.choices = 2}}};
  for (const int shift : {1, -1, 3}) {
    ObservationCodec codec(spaces);
    Floats previous;
    for (int step = 0; step < 10; ++step) {
      Floats stack, code(codec.width()), decoded(depth * frame_floats);
      for (int place = 0; std::cmp_less(place, depth); ++place)
        stack.insert(stack.end(), frame_floats, static_cast<float>(place + step * shift));
      codec.encode(stack, previous, code);
      CHECK(std::ranges::equal(codec.decode(code, decoded), stack));
      previous = code;
    }
    Tensors tensors;
    codec.persist(Archive::saving_to(tensors));
    CHECK(tensors.at("0.0").shape[0] / frame_floats == depth + 9 * std::abs(shift));
  }
}

TEST_CASE("replay: a loaded replay of frames goes on with the same bits") {
  for (const int steps : {1, 10, 90}) {
    Player player(true);
    ReplayBuffer buffer(player.spaces, 1, capacity), loaded(player.spaces, 1, capacity);
    for (int step = 0; step < steps; ++step) player.step({&buffer});
    loaded.persist(Archive::loading_from(saved(buffer)));
    player.check_all(loaded);
    for (int step = 0; step < 50; ++step) player.step({&buffer, &loaded});
    CHECK(saved(loaded) == saved(buffer));
  }
}

TEST_CASE("replay: one that format 1 saved with whole stacks is migrated, and goes on") {
  // A flat part of the same bytes is never taken for a stack, so its replay has the older layout.
  Player player(true);
  Spaces flat = player.spaces;
  flat.observation[1].shape = {frames * frame_bytes};
  ReplayBuffer whole(flat, 1, capacity), loaded(player.spaces, 1, capacity);
  for (int step = 0; step < 30; ++step) player.step({&whole});
  Checkpoint checkpoint{.config = "algorithm.kind = 'dqn'",
                        .spaces = {{"", player.spaces}},
                        .tensors = {{"workers.0.learner.random", {}}},
                        .history = Value::table()};
  const char* const scope = "workers.0.learner.replay";
  whole.persist(Archive::saving_to(checkpoint.tensors).within(scope));
  upgrade_checkpoint(checkpoint, 1);
  loaded.persist(Archive::loading_from(checkpoint.tensors).within(scope));
  player.check_all(loaded);
  for (int step = 0; step < 5; ++step) player.step({&whole, &loaded});
  player.check_all(loaded);
  CHECK(saved(loaded).at("frames.0.0").shape[0] / ((frame_bytes + 3) / 4) <= capacity + frames);
}

TEST_CASE("replay: one whose ids name frames that it lacks is refused") {
  Player player(true);
  ReplayBuffer buffer(player.spaces, 1, capacity);
  player.step({&buffer});
  Tensors tensors = saved(buffer);
  std::size_t none = 0;
  tensors.erase("frames.0.count");
  Archive::saving_to(tensors).scalar("frames.0.count", none);
  ReplayBuffer loaded(player.spaces, 1, capacity);
  check_error([&] { loaded.persist(Archive::loading_from(tensors)); }, "lacks some of its frames");
}

}  // namespace
}  // namespace rltrain::testing
