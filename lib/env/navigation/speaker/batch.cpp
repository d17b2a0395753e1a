// The observation is a path and the last word, and the action is the next word. The speaker numbers
// words one lower than the follower does: it never says an unknown word, and its 0 is the end.
#include "env/navigation/speaker/batch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/bytes.hpp"
#include "env/navigation/speaker/description.hpp"
#include "env/navigation/speaker/path_features.hpp"

namespace rltrain::navigation {
namespace {

enum Part : std::size_t { path, visited, word };

constexpr std::size_t end_choice = 0;
/// In a saved state, this value replaces the route's index when the episode has none.
constexpr std::uint64_t no_item = UINT64_MAX;

std::size_t token_of(std::size_t choice) { return choice + Vocabulary::unknown; }
float choice_of(std::size_t token) { return static_cast<float>(token - Vocabulary::unknown); }

Spaces spaces_for(const SplitData& data, const SpeakerOptions& options) {
  Names words(data.vocabulary.words().begin() + Vocabulary::unknown, data.vocabulary.words().end());
  words[end_choice] = "<end>";
  Spaces spaces{.observation = {{"observation.path",
                                 {options.max_viewpoints, 1 + options.sectors,
                                  data.panorama.channels + angle_features}},
                                {"observation.visited", {options.max_viewpoints}},
                                {"observation.word",
                                 {},
                                 ObservationPart::Type::choice,
                                 {0},
                                 {static_cast<float>(words.size() - 1)},
                                 words}},
                .action = {{.choices = words.size()}},
                .has_teacher = true};
  spaces.validate();
  return spaces;
}

/// The speaker has one episode for each route; the follower has one for each instruction.
EpisodeDataset dataset_for(const SplitData& data) {
  EpisodeDataset dataset = data.dataset;
  dataset.count = data.routes.size();
  dataset.is_labelled = dataset.is_labelled && data.without_instructions.empty();
  if (data.dataset.is_labelled) dataset.labels = "instructions";
  dataset.submission = "instructions";
  dataset.summarize = summarize_bleu;
  return dataset;
}

class SpeakerBatch final : public NativeEnvironment {
 public:
  SpeakerBatch(const SplitData& data, const SpeakerOptions& options, std::size_t num_envs)
      : data_(data),
        dataset_(dataset_for(data)),
        sectors_(options.sectors),
        max_words_(options.data.instruction_length),
        instances_(num_envs) {
    agents_ = single_agent(spaces_for(data, options));
    layout_ = spaces().row_layout();
    for (Instance& instance : instances_) {
      start(instance, {0, {data.routes[0]}});
      instance.previous = instance.episode;
    }
  }

  const EpisodeDataset* dataset() const override { return &dataset_; }

  /// From a transcript, the agent is given the route, and its teacher says the instruction.
  void select(std::size_t env_index, const Value& episode) override {
    if (episode.is_string()) {
      std::string_view transcript = episode.string();
      instances_[env_index].next = {std::nullopt, decode_transcript(transcript, data_)};
      return;
    }
    const auto item = static_cast<std::size_t>(episode.integer());
    if (!data_.routes[item].has_goal())
      throw UsageError(fmt::format("path {} is only a start, so there is nothing to describe",
                                   data_.routes[item].id));
    instances_[env_index].next = {item, {}};
  }

  void reset(std::size_t env_index, Seed seed, const BatchStep& step) override {
    instances_[env_index].random = Random(seed);
    start_next(instances_[env_index], step.observations.row(env_index));
  }

  void step(const BatchStep& step) override {
    for (std::size_t i = 0; i < instances_.size(); ++i) {
      if (step.active[i] == 0) continue;
      Instance& instance = instances_[i];
      Sentence& said = instance.episode.said;
      const auto choice = static_cast<std::size_t>(step.actions.row(i)[0]);
      if (choice != end_choice) said.push_back(token_of(choice));
      step.dones[i] = choice == end_choice        ? DoneType::terminated
                      : said.size() >= max_words_ ? DoneType::truncated
                                                  : DoneType::none;
      step.rewards[i] = 0;
      const bool ends = step.dones[i] != DoneType::none;
      observe(instance, (ends ? step.final_observations : step.observations).row(i));
      if (!ends) continue;
      if (const auto counts = instance.episode.bleu_counts(data_))
        step.rewards[i] = smoothed_bleu(*counts);
      start_next(instance, step.observations.row(i));
    }
  }

  Value metrics(std::size_t env_index) override {
    const std::optional<BleuCounts> counts = instances_[env_index].previous.bleu_counts(data_);
    return counts ? to_metrics(*counts) : Value::table();
  }

  Value artifact(std::size_t env_index, EpisodeArtifact kind) override {
    const Description& previous = instances_[env_index].previous;
    if (kind == EpisodeArtifact::encoding)
      return encode_transcript({previous.reference.route, previous.said});
    return kind == EpisodeArtifact::submission ? previous.record(data_) : previous.drawing(data_);
  }

  std::string save(std::size_t env_index) const override {
    const Description& episode = instances_[env_index].episode;
    std::string state;
    pack(state, instances_[env_index].random);
    pack(state, std::uint64_t{episode.item.value_or(no_item)});
    return state + encode_transcript(episode.reference) +
           encode_transcript({episode.reference.route, episode.said});
  }

  void load(std::size_t env_index, std::string_view state) override {
    instances_[env_index].random = unpack<Random>(state);
    const auto item = unpack<std::uint64_t>(state);
    Description episode{std::nullopt, decode_transcript(state, data_)};
    episode.said = decode_transcript(state, data_).tokens;
    if (item != no_item) {
      require_saved_episode(item < data_.routes.size());
      episode.item = item;
      episode.reference.route.id = data_.routes[item].id;
    }
    start(instances_[env_index], std::move(episode));
  }

 private:
  struct Instance {
    Random random;
    std::optional<Description> next;
    Description episode, previous;
    Floats path_features;  // The features of `episode`'s route.
  };

  /// Starts the selected or assigned episode, or else a random one. The teacher of a route from the
  /// split says a random one of its instructions.
  void start_next(Instance& instance, std::span<float> observation) const {
    const std::size_t drawn = instance.random.below(data_.routes.size());
    Description episode =
        std::exchange(instance.next, std::nullopt).value_or(Description{drawn, {}});
    if (episode.item) {
      const std::vector<Sentence>& references = data_.references[*episode.item];
      episode.reference.route = data_.routes[*episode.item];
      if (!references.empty())
        episode.reference.tokens = references[instance.random.below(references.size())];
    }
    std::swap(instance.episode, instance.previous);
    start(instance, std::move(episode));
    observe(instance, observation);
  }

  void start(Instance& instance, Description episode) const {
    std::erase(episode.reference.tokens, Vocabulary::unknown);
    instance.episode = std::move(episode);
    instance.path_features.resize(layout_.parts[path].size);
    write_path_features(instance.episode.reference.route, data_.panorama, sectors_,
                        instance.path_features);
  }

  void observe(const Instance& instance, std::span<float> row) const {
    const auto& [route, tokens] = instance.episode.reference;
    const Sentence& said = instance.episode.said;
    std::ranges::copy(instance.path_features, layout_.parts[path].of(row).begin());
    const std::span<float> mask = layout_.parts[visited].of(row);
    for (std::size_t i = 0; i < mask.size(); ++i) mask[i] = i < route.path.size() ? 1 : 0;
    row[layout_.parts[word].offset] = said.empty() ? end_choice : choice_of(said.back());
    row[layout_[Role::teacher].offset] =
        said.size() < tokens.size() ? choice_of(tokens[said.size()]) : end_choice;
  }

  const SplitData& data_;
  EpisodeDataset dataset_;
  RowLayout layout_;
  std::size_t sectors_, max_words_;
  std::vector<Instance> instances_;
};

}  // namespace

std::unique_ptr<NativeEnvironment> make_speaker_batch(const SplitData& data,
                                                      const SpeakerOptions& options,
                                                      std::size_t num_envs) {
  return std::make_unique<SpeakerBatch>(data, options, num_envs);
}

}  // namespace rltrain::navigation
