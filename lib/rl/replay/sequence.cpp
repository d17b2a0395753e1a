// Sequences for a recurrent network, each after a burn-in (Kapturowski et al., 2019).
//
// The inner sampler draws one step for each sequence, which is then a window around that step, at a
// random offset and cut to the episode. Windows that began at the drawn step would all but miss an
// episode's first steps.
#include <algorithm>
#include <numeric>

#include "rl/replay/replay.hpp"

namespace rltrain {
namespace {

/// Consecutive entries of one episode.
struct Window {
  ReplayIndex first;
  std::size_t length;
  float weight = 1;
};

/// Starts `window` up to `steps` entries earlier.
void extend_back(const ReplayBuffer& buffer, std::size_t steps, Window& window) {
  for (; steps > 0; --steps, ++window.length) {
    const std::optional<ReplayIndex> previous = buffer.previous(window.first);
    if (!previous) return;
    window.first = *previous;
  }
}

/// Orders rows as a PackedSequence does. Calls visit(window, step) for each, and writes `steps`.
/// `order` is scratch.
template <class Visit>
void pack(std::span<const Window> windows, std::vector<std::size_t>& order,
          std::vector<Range>& steps, Visit visit) {
  order.resize(windows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](std::size_t a, std::size_t b) {
    return windows[a].length != windows[b].length ? windows[a].length > windows[b].length : a < b;
  });
  steps.clear();
  for (std::size_t step = 0; step < windows[order.front()].length; ++step) {
    Range rows{steps.empty() ? 0 : steps.back().end(), 0};
    for (; rows.size < order.size() && step < windows[order[rows.size]].length; ++rows.size)
      visit(order[rows.size], step);
    steps.push_back(rows);
  }
}

class SequenceSampler final : public SamplerWrapper {
 public:
  SequenceSampler(std::unique_ptr<ReplaySampler> inner, std::size_t length, std::size_t burn_in)
      : SamplerWrapper(std::move(inner)), length_(length), burn_in_(burn_in) {}

  void sample(const ReplayBuffer& buffer, const SampleSpec& spec, Random& random,
              ReplayBatch& batch) override {
    SampleSpec anchors = spec;
    anchors.count = batch.sequences = std::max<std::size_t>(spec.count / length_, 1);
    SamplerWrapper::sample(buffer, anchors, random, batch);
    const bool is_weighted = !batch.weights.empty();
    windows_.clear();
    for (std::size_t i = 0; i < batch.sequences; ++i) {
      windows_.push_back(window_around(buffer, batch.indices[i], random.below(length_)));
      if (is_weighted) windows_.back().weight = batch.weights[i];
    }

    batch.indices.clear();
    batch.weights.clear();
    batch.chunks.resize((batch.sequences - 1) / spec.chunk + 1);
    for (std::size_t i = 0; i < batch.chunks.size(); ++i) {
      const std::span<const Window> chunk_windows = windows_of(i, batch);
      SequenceChunk& chunk = batch.chunks[i];
      chunk.rows.offset = batch.size();
      pack(chunk_windows, order_, chunk.steps, [&](std::size_t window, std::size_t step) {
        batch.indices.push_back(buffer.later(chunk_windows[window].first, step));
        if (is_weighted) batch.weights.push_back(chunk_windows[window].weight);
      });
      chunk.rows.size = batch.size() - chunk.rows.offset;
    }
    buffer.gather(spec, batch);
    for (SequenceChunk& chunk : batch.chunks) {
      find_next_rows(batch, chunk);
      gather_burn_ins(buffer, spec.preprocessor, batch, chunk);
    }
  }

 private:
  /// The window that starts `offset` steps before `anchor`, cut to the episode.
  Window window_around(const ReplayBuffer& buffer, ReplayIndex anchor, std::size_t offset) const {
    Window window{anchor, 1};
    while (window.length < length_ - offset &&
           !buffer.terminates(buffer.later(anchor, window.length - 1)) &&
           buffer.is_transition(buffer.later(anchor, window.length)))
      ++window.length;
    extend_back(buffer, offset, window);
    return window;
  }

  std::span<const Window> windows_of(std::size_t chunk, const ReplayBatch& batch) const {
    return Range{0, windows_.size()}.part(chunk, batch.chunks.size()).of(windows_);
  }

  static void find_next_rows(const ReplayBatch& batch, SequenceChunk& chunk) {
    const std::span<const std::size_t> offsets = chunk.rows.of(batch.next_offsets);
    chunk.next_rows.resize(chunk.rows.size);
    std::iota(chunk.next_rows.begin(), chunk.next_rows.end(), 0);
    for (std::size_t step = 1; step < chunk.steps.size(); ++step) {
      for (std::size_t i = 0; i < chunk.steps[step].size; ++i) {
        const std::size_t row = chunk.steps[step].offset + i;
        const std::size_t before = chunk.steps[step - 1].offset + i;
        if (offsets[row] < offsets[before]) chunk.next_rows[row] = chunk.next_rows[before];
      }
    }
  }

  void gather_burn_ins(const ReplayBuffer& buffer, const Preprocessor& preprocessor,
                       const ReplayBatch& batch, SequenceChunk& chunk) {
    const Range first_rows{chunk.rows.offset, chunk.steps.front().size};
    const auto gather = [&](BurnInRows& burn_in) {
      const std::size_t width = batch.observations.view().columns;
      burn_in.observations.reshape(0, width);
      burn_in.last_rows.assign(histories_.size(), std::nullopt);
      pack(histories_, order_, burn_in.steps, [&](std::size_t window, std::size_t step) {
        const std::size_t row = burn_in.observations.view().rows;
        preprocessor.observation(buffer.observation(buffer.later(histories_[window].first, step)),
                                 burn_in.observations.reshape(row + 1, width).row(row));
        burn_in.last_rows[window] = row;
      });
    };
    histories_.clear();
    for (const ReplayIndex& first : first_rows.of(batch.indices))
      extend_back(buffer, burn_in_, histories_.emplace_back(Window{first, 0}));
    gather(chunk.burn_in);
    for (std::size_t i = 0; i < histories_.size(); ++i)
      histories_[i].length += first_rows.of(batch.next_offsets)[i];
    gather(chunk.next_burn_in);
  }

  std::size_t length_, burn_in_;
  std::vector<Window> windows_, histories_;
  std::vector<std::size_t> order_;
};

class SequenceOptions final : public SamplerOptions {
 public:
  void declare(Fields& fields) override {
    fields
        .add("sequence", length_,
             "For a recurrent network: the length of truncated backpropagation through time; "
             "unset: 16")
        .at_least(1)
        .at_most(10'000);
    fields
        .add("burn_in", burn_in_,
             "Steps before each sequence that only warm up the recurrent state; unset: `sequence`")
        .at_most(10'000);
  }

  void install(Replay& replay, const ReplayContext& context) const override {
    if (!context.is_recurrent) return;
    replay.sampler = std::make_unique<SequenceSampler>(std::move(replay.sampler), sequence_length(),
                                                       burn_in_.value_or(sequence_length()));
  }

  std::size_t sequence_length() const override { return length_.value_or(16); }

 private:
  std::optional<std::size_t> length_, burn_in_;
};

}  // namespace

std::shared_ptr<SamplerOptions> sequence_sampler() { return std::make_shared<SequenceOptions>(); }

}  // namespace rltrain
