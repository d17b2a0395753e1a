#include "env/navigation/navigator.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/bytes.hpp"
#include "env/navigation/walk.hpp"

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

Spaces spaces_for(const Dataset& dataset, const NavigationOptions& options) {
  const std::size_t width = dataset.panorama.channels + angle_features;
  const std::size_t choices = options.max_neighbors + 1;
  Spaces spaces{.observation = {{"observation.instruction",
                                 {options.instruction_length},
                                 ObservationPart::Type::choice,
                                 {0},
                                 {static_cast<float>(dataset.words.size() - 1)},
                                 dataset.words},
                                {"observation.views", {dataset.panorama.views(), width}},
                                {"observation.candidates", {choices, width}},
                                {"observation.last_move", {angle_features}}},
                .action = {{.choices = choices}},
                .has_action_mask = true,
                .has_teacher = true};
  spaces.validate();
  return spaces;
}

class Navigator final : public NativeEnvironment {
 public:
  Navigator(const Dataset& dataset, const NavigationOptions& options, std::size_t num_envs)
      : dataset_(dataset),
        spaces_(spaces_for(dataset, options)),
        layout_(spaces_.row_layout()),
        stop_(options.max_neighbors),
        max_steps_(options.max_episode_steps),
        instances_(num_envs) {
    for (Instance& instance : instances_) instance.walk.start(dataset.episodes.front());
  }

  const Spaces& spaces() const override { return spaces_; }
  const EpisodeDataset* dataset() const override { return &dataset_.items; }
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
      Walk& walk = instances_[i].walk;
      const auto choice = static_cast<std::size_t>(step.actions.row(i)[0]);
      const bool stops = choice >= walk.passages().size();
      step.rewards[i] = stops ? walk.stopping_reward() : walk.move(choice);
      step.dones[i] = stops                               ? DoneType::terminated
                      : walk.visits().size() > max_steps_ ? DoneType::truncated
                                                          : DoneType::none;
      const bool ends = step.dones[i] != DoneType::none;
      observe(walk, (ends ? step.final_observations : step.observations).row(i));
      if (ends) start_episode(instances_[i], step.observations.row(i));
    }
  }

  Value metrics(std::size_t env_index) override { return instances_[env_index].left.metrics(); }

  Value artifact(std::size_t env_index, EpisodeArtifact kind) override {
    const Walk& left = instances_[env_index].left;
    return kind == EpisodeArtifact::submission ? left.trajectory() : left.drawing();
  }

  /// The random stream, the errand's number, and each viewpoint after its start.
  std::string save(std::size_t env_index) const override {
    const Walk& walk = instances_[env_index].walk;
    std::string state;
    pack(state, instances_[env_index].random);
    pack(state, static_cast<std::uint64_t>(&walk.spec() - dataset_.episodes.data()));
    for (const Passage& visit : walk.visits().subspan(1)) pack(state, std::uint64_t{visit.to});
    return state;
  }

  void load(std::size_t env_index, std::string_view state) override {
    const auto require = [](bool holds) {
      if (!holds) throw Failure("the saved episode is not in this navigation data");
    };
    instances_[env_index].random = unpack<Random>(state);
    const auto spec = unpack<std::uint64_t>(state);
    require(spec < dataset_.episodes.size());
    Walk& walk = instances_[env_index].walk;
    walk.start(dataset_.episodes[spec]);
    while (!state.empty()) {
      const std::span<const Passage> passages = walk.passages();
      const auto taken = std::ranges::find(passages, unpack<std::uint64_t>(state), &Passage::to);
      require(taken != passages.end());
      walk.move(static_cast<std::size_t>(taken - passages.begin()));
    }
  }

 private:
  struct Instance {
    Random random;
    std::optional<std::size_t> selected;
    Walk walk, left;
  };

  void start_episode(Instance& instance, std::span<float> observation) const {
    const std::size_t drawn = instance.random.below(dataset_.episodes.size());
    std::swap(instance.walk, instance.left);
    instance.walk.start(
        dataset_.episodes[std::exchange(instance.selected, std::nullopt).value_or(drawn)]);
    observe(instance.walk, observation);
  }

  void observe(const Walk& walk, std::span<float> row) const {
    const Panorama& panorama = dataset_.panorama;
    const auto part = [&](Part which) { return layout_.parts[which].of(row).data(); };
    const auto write_view = [&](std::size_t view, double heading, double elevation, float* cell) {
      const Range own{view * panorama.channels, panorama.channels};
      cell = std::ranges::copy(own.of(walk.building().features[walk.place()]), cell).out;
      return write_angles(heading - walk.heading(), elevation, cell);
    };
    std::ranges::fill(row, 0.0F);
    std::ranges::copy(walk.spec().tokens, part(instruction));
    float* cell = part(views);
    for (std::size_t view = 0; view < panorama.views(); ++view)
      cell = write_view(view, Panorama::heading_of(view), panorama.elevation_of(view), cell);
    cell = part(candidates);
    for (const Passage& passage : walk.passages())
      cell = write_view(panorama.view_along(passage), passage.heading, passage.elevation, cell);
    if (walk.visits().size() > 1) {
      const auto last = walk.visits().last<2>();
      write_angles(last[1].heading - last[0].heading, last[1].elevation, part(last_move));
    }
    const std::span<float> mask = layout_.mask.of(row);
    std::ranges::fill(mask.first(walk.passages().size()), 1.0F);
    mask[stop_] = 1;
    row[layout_.teacher.offset] = static_cast<float>(walk.advice().value_or(stop_));
  }

  const Dataset& dataset_;
  Spaces spaces_;
  RowLayout layout_;
  std::size_t stop_;
  std::size_t max_steps_;
  std::vector<Instance> instances_;
};

}  // namespace

std::unique_ptr<NativeEnvironment> make_navigator(const Dataset& dataset,
                                                  const NavigationOptions& options,
                                                  std::size_t num_envs) {
  return std::make_unique<Navigator>(dataset, options, num_envs);
}

}  // namespace rltrain::navigation
