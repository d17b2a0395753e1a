#include "env/navigation/batch.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/bytes.hpp"
#include "env/navigation/episode_state.hpp"

namespace rltrain::navigation {
namespace {

/// The sine and cosine of a relative heading, then of an elevation.
constexpr std::size_t angle_features = 4;

enum Part : std::size_t { instruction, views, candidates, last_move };

float* write_angles(double turn, double elevation, float* cell) {
  for (const auto angle : {static_cast<float>(turn), static_cast<float>(elevation)}) {
    *cell++ = std::sin(angle);
    *cell++ = std::cos(angle);
  }
  return cell;
}

Spaces spaces_for(const SplitData& data, const NavigationOptions& options) {
  const std::size_t width = data.panorama.channels + angle_features;
  const std::size_t choices = options.max_neighbors + 1;
  Spaces spaces{.observation = {{"observation.instruction",
                                 {options.instruction_length},
                                 ObservationPart::Type::choice,
                                 {0},
                                 {static_cast<float>(data.words.size() - 1)},
                                 data.words},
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
        spaces_(spaces_for(data, options)),
        layout_(spaces_.row_layout()),
        stop_(options.max_neighbors),
        max_steps_(options.max_episode_steps),
        instances_(num_envs) {
    for (Instance& instance : instances_) instance.episode.start(data.episodes.front());
  }

  const Spaces& spaces() const override { return spaces_; }
  const EpisodeDataset* dataset() const override { return &data_.dataset; }
  void select(std::size_t env_index, std::size_t item) override {
    instances_[env_index].selected = item;
  }

  void reset(std::size_t env_index, Seed seed, std::span<float> observation) override {
    instances_[env_index].random = Random(seed);
    start_episode(instances_[env_index], observation);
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
    return kind == EpisodeArtifact::submission ? previous.trajectory() : previous.drawing();
  }

  /// The state is the random stream, the episode's index, and each viewpoint visited after the
  /// start.
  std::string save(std::size_t env_index) const override {
    const EpisodeState& episode = instances_[env_index].episode;
    std::string state;
    pack(state, instances_[env_index].random);
    pack(state, static_cast<std::uint64_t>(&episode.spec() - data_.episodes.data()));
    for (const DirectedEdge& visit : episode.visits().subspan(1))
      pack(state, std::uint64_t{visit.to});
    return state;
  }

  void load(std::size_t env_index, std::string_view state) override {
    const auto require = [](bool holds) {
      if (!holds) throw Failure("the saved episode is not in this navigation data");
    };
    instances_[env_index].random = unpack<Random>(state);
    const auto spec = unpack<std::uint64_t>(state);
    require(spec < data_.episodes.size());
    EpisodeState& episode = instances_[env_index].episode;
    episode.start(data_.episodes[spec]);
    while (!state.empty()) {
      const std::span<const DirectedEdge> out_edges = episode.out_edges();
      const auto taken =
          std::ranges::find(out_edges, unpack<std::uint64_t>(state), &DirectedEdge::to);
      require(taken != out_edges.end());
      episode.move(static_cast<std::size_t>(taken - out_edges.begin()));
    }
  }

 private:
  struct Instance {
    Random random;
    std::optional<std::size_t> selected;
    EpisodeState episode, previous;
  };

  void start_episode(Instance& instance, std::span<float> observation) const {
    const std::size_t drawn = instance.random.below(data_.episodes.size());
    std::swap(instance.episode, instance.previous);
    instance.episode.start(
        data_.episodes[std::exchange(instance.selected, std::nullopt).value_or(drawn)]);
    observe(instance.episode, observation);
  }

  void observe(const EpisodeState& episode, std::span<float> row) const {
    const Panorama& panorama = data_.panorama;
    const auto part = [&](Part which) { return layout_.parts[which].of(row).data(); };
    const auto write_view = [&](std::size_t view, double heading, double elevation, float* cell) {
      const Range own{view * panorama.channels, panorama.channels};
      cell = std::ranges::copy(own.of(episode.building().features[episode.position()]), cell).out;
      return write_angles(heading - episode.heading(), elevation, cell);
    };
    std::ranges::fill(row, 0.0F);
    std::ranges::copy(episode.spec().tokens, part(instruction));
    float* cell = part(views);
    for (std::size_t view = 0; view < panorama.views(); ++view)
      cell = write_view(view, Panorama::heading_of(view), panorama.elevation_of(view), cell);
    cell = part(candidates);
    for (const DirectedEdge& edge : episode.out_edges())
      cell = write_view(panorama.view_along(edge), edge.heading, edge.elevation, cell);
    if (episode.visits().size() > 1) {
      const auto last = episode.visits().last<2>();
      write_angles(last[1].heading - last[0].heading, last[1].elevation, part(last_move));
    }
    const std::span<float> mask = layout_.mask.of(row);
    std::ranges::fill(mask.first(episode.out_edges().size()), 1.0F);
    mask[stop_] = 1;
    row[layout_.teacher.offset] = static_cast<float>(episode.teacher_action().value_or(stop_));
  }

  const SplitData& data_;
  Spaces spaces_;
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
