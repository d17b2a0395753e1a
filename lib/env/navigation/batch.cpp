#include "env/navigation/batch.hpp"

#include <algorithm>
#include <utility>

#include "base/bytes.hpp"
#include "env/navigation/episode_state.hpp"

namespace rltrain::navigation {
namespace {

enum Part : std::size_t { instruction, views, candidates, last_move };

/// In a saved state, this value replaces the episode's index when a transcript follows.
constexpr std::uint64_t assigned_episode = UINT64_MAX;

Spaces spaces_for(const SplitData& data, const NavigationOptions& options) {
  const std::size_t width = data.panorama.channels + angle_features;
  const std::size_t choices = options.max_neighbors + 1;
  const Names& words = data.vocabulary.words();
  Spaces spaces{.observation = {{"observation.instruction",
                                 {options.data.instruction_length},
                                 ObservationPart::Type::choice,
                                 {0},
                                 {static_cast<float>(words.size() - 1)},
                                 words},
                                {"observation.views", {data.panorama.views(), width}},
                                {"observation.candidates", {choices, width}},
                                {"observation.last_move", {angle_features}}},
                .action = {{.choices = choices}},
                .has_action_mask = true,
                .has_teacher = true};
  spaces.validate();
  return spaces;
}

class NavigationBatch final : public NativeEnvironment {
 public:
  NavigationBatch(const SplitData& data, const NavigationOptions& options, std::size_t num_envs)
      : data_(data),
        stop_(options.max_neighbors),
        max_steps_(options.max_episode_steps),
        instances_(num_envs) {
    agents_ = single_agent(spaces_for(data, options));
    layout_ = spaces().row_layout();
    for (Instance& instance : instances_) instance.episode.start(data.episodes.front());
  }

  const EpisodeDataset* dataset() const override { return &data_.dataset; }

  /// From a transcript, the agent is given the instruction, and its teacher walks the route.
  void select(std::size_t env_index, const Value& episode) override {
    if (episode.is_integer()) {
      instances_[env_index].selected = static_cast<std::size_t>(episode.integer());
    } else {
      std::string_view transcript = episode.string();
      instances_[env_index].assigned = decode_transcript(transcript, data_);
    }
  }

  void reset(std::size_t env_index, Seed seed, const BatchStep& step) override {
    instances_[env_index].random = Random(seed);
    start_episode(instances_[env_index], step.observations.row(env_index));
  }

  void step(const BatchStep& step) override {
    for (std::size_t i = 0; i < instances_.size(); ++i) {
      if (step.active[i] == 0) continue;
      EpisodeState& episode = instances_[i].episode;
      const auto choice = static_cast<std::size_t>(step.actions.row(i)[0]);
      const bool stops = choice >= episode.out_edges().size();
      step.rewards[i] = stops ? episode.stopping_reward() : episode.move(choice);
      step.dones[i] = stops                                  ? DoneType::terminated
                      : episode.visits().size() > max_steps_ ? DoneType::truncated
                                                             : DoneType::none;
      const bool ends = step.dones[i] != DoneType::none;
      observe(episode, (ends ? step.final_observations : step.observations).row(i));
      if (ends) start_episode(instances_[i], step.observations.row(i));
    }
  }

  Value metrics(std::size_t env_index) override { return instances_[env_index].previous.metrics(); }

  Value artifact(std::size_t env_index, EpisodeArtifact kind) override {
    const EpisodeState& previous = instances_[env_index].previous;
    if (kind == EpisodeArtifact::encoding) return encode_transcript(previous.transcript());
    return kind == EpisodeArtifact::submission ? previous.trajectory() : previous.drawing();
  }

  /// The state is the random stream, the episode's index or its transcript, and each viewpoint
  /// visited after the start.
  std::string save(std::size_t env_index) const override {
    const EpisodeState& episode = instances_[env_index].episode;
    std::string state;
    pack(state, instances_[env_index].random);
    if (const Transcript* assigned = episode.assigned()) {
      pack(state, assigned_episode);
      state += encode_transcript(*assigned);
    } else {
      pack(state, static_cast<std::uint64_t>(&episode.spec() - data_.episodes.data()));
    }
    for (const DirectedEdge& visit : episode.visits().subspan(1))
      pack(state, std::uint64_t{visit.to});
    return state;
  }

  void load(std::size_t env_index, std::string_view state) override {
    instances_[env_index].random = unpack<Random>(state);
    const auto spec = unpack<std::uint64_t>(state);
    EpisodeState& episode = instances_[env_index].episode;
    if (spec == assigned_episode) {
      episode.start(decode_transcript(state, data_));
    } else {
      require_saved_episode(spec < data_.episodes.size());
      episode.start(data_.episodes[spec]);
    }
    while (!state.empty()) {
      const std::span<const DirectedEdge> out_edges = episode.out_edges();
      const auto taken =
          std::ranges::find(out_edges, unpack<std::uint64_t>(state), &DirectedEdge::to);
      require_saved_episode(taken != out_edges.end());
      episode.move(static_cast<std::size_t>(taken - out_edges.begin()));
    }
  }

 private:
  struct Instance {
    Random random;
    std::optional<std::size_t> selected;
    std::optional<Transcript> assigned;
    EpisodeState episode, previous;
  };

  void start_episode(Instance& instance, std::span<float> observation) const {
    const std::size_t drawn = instance.random.below(data_.episodes.size());
    std::swap(instance.episode, instance.previous);
    if (std::optional<Transcript> assigned = std::exchange(instance.assigned, std::nullopt)) {
      instance.episode.start(std::move(*assigned));
    } else {
      instance.episode.start(
          data_.episodes[std::exchange(instance.selected, std::nullopt).value_or(drawn)]);
    }
    observe(instance.episode, observation);
  }

  void observe(const EpisodeState& episode, std::span<float> row) const {
    const Panorama& panorama = data_.panorama;
    const auto part = [&](Part which) { return layout_.parts[which].of(row).data(); };
    const auto show = [&](std::size_t view, double heading, double elevation, float* cell) {
      return write_view(panorama.features_of(view, episode.building().features[episode.position()]),
                        heading - episode.heading(), elevation, cell);
    };
    std::ranges::fill(row, 0.0F);
    const std::span<const std::size_t> tokens = episode.spec().tokens;
    for (std::size_t i = 0; i < std::min(tokens.size(), layout_.parts[instruction].size); ++i)
      part(instruction)[i] = static_cast<float>(tokens[i]);
    float* cell = part(views);
    for (std::size_t view = 0; view < panorama.views(); ++view)
      cell = show(view, Panorama::heading_of(view), panorama.elevation_of(view), cell);
    cell = part(candidates);
    for (const DirectedEdge& edge : episode.out_edges())
      cell = show(panorama.view_along(edge), edge.heading, edge.elevation, cell);
    if (episode.visits().size() > 1) {
      const auto last = episode.visits().last<2>();
      write_angles(last[1].heading - last[0].heading, last[1].elevation, part(last_move));
    }
    const std::span<float> mask = layout_[Role::action_mask].of(row);
    std::ranges::fill(mask.first(episode.out_edges().size()), 1.0F);
    mask[stop_] = 1;
    row[layout_[Role::teacher].offset] =
        static_cast<float>(episode.teacher_action().value_or(stop_));
  }

  const SplitData& data_;
  RowLayout layout_;
  std::size_t stop_;
  std::size_t max_steps_;
  std::vector<Instance> instances_;
};

}  // namespace

std::unique_ptr<NativeEnvironment> make_batch(const SplitData& data,
                                              const NavigationOptions& options,
                                              std::size_t num_envs) {
  return std::make_unique<NavigationBatch>(data, options, num_envs);
}

}  // namespace rltrain::navigation
