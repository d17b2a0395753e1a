#include "fuzz/readers.hpp"

#include <map>
#include <sstream>
#include <utility>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/os/replace_file.hpp"
#include "base/text/json.hpp"
#include "bridge/messages.hpp"
#include "config/toml_writer.hpp"
#include "env/navigation/episode_state.hpp"
#include "env/navigation/formats.hpp"
#include "env/navigation/vocabulary.hpp"
#include "env/step_buffers.hpp"
#include "env/step_validator.hpp"
#include "report/report.hpp"
#include "rl/spaces/spaces_json.hpp"
#include "store/safetensors.hpp"
#include "train/eval/best.hpp"
#include "train/setup/memory_estimate.hpp"
#include "train/setup/weights.hpp"

namespace rltrain::testing {
namespace {

Names parts_of(std::string_view bytes, std::size_t count) {
  Names parts = split(bytes, '\f');
  parts.resize(count);
  return parts;
}

void write_files(const Path& directory, const Names& names, std::string_view bytes) {
  const Names parts = parts_of(bytes, names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Path path = directory / names[i];
    make_directories(path.parent_path());
    parts[i].empty() ? void(std::filesystem::remove(path)) : replace_file(path, parts[i]);
  }
}

void read_checkpoint_and_act(std::string_view bytes, const Path&) {
  std::string sealed(bytes);
  write_checksum(sealed);
  const Checkpoint checkpoint = decode_checkpoint(sealed, "input");
  const Plan plan =
      plan_of(checkpoint, "input", parse_assignments({"network={backend='fused', device='cpu'}"}));
  const Weights weights = load_weights(plan, checkpoint);
  require_memory(plan, 1e8);
  for (std::size_t i = 0; i < plan.policies.size(); ++i) {
    const Architecture& architecture = plan.policies[i].architecture;
    const Floats observation(plan.policies[i].spaces.observation_width());
    const Floats state(architecture.graph().state_width);
    const std::uint8_t starts = 1;
    architecture.make_network(architecture.request().acting)
        ->forward({weights.policies[i].parameters},
                  {.observations = {observation.data(), 1, observation.size()},
                   .packed = {{}, {&starts, 1}, {state.data(), 1, state.size()}}});
  }
}

void read_layers_twice(std::string_view bytes, const Path& scratch) {
  write_files(scratch, {"a.toml", "b.toml", "c.toml"}, bytes);
  Layers layers = load_layers({scratch / "a.toml"});
  if (const std::string assignment = parts_of(bytes, 4)[3]; !assignment.empty())
    layers.push_back(parse_assignments({assignment}));
  const Config config = resolve_config(layers);
  const std::string resolved = to_toml(config.resolved);
  try {
    check(to_toml(resolve_config({saved_layer(resolved, "")}).resolved) == resolved,
          "a resolved config resolves to itself");
  } catch (const UsageError& error) {
    throw std::logic_error(std::string("a resolved config is refused: ") + error.what());
  }
  estimate_memory(make_plan(config, Spaces{{{"observation", {4}}}, {{.choices = 2}}}));
}

void read_directories(std::string_view bytes, const Path& scratch) {
  write_files(scratch,
              {"trials/0000/seed-1/results.json", "trials/0000/seed-1/metrics.jsonl", "sweep.json",
               "trials/0000/seed-1/paths.json", "trials/0001/seed-1/results.json"},
              bytes);
  Log log(Log::Console::off);
  make_report({scratch}, log);
  try {
    find_best({scratch}, {.metric = "length"}, log);
  } catch (const Failure&) {
    return;  // There are no checkpoints.
  }
}

void read_answers(std::string_view bytes, const Path&) {
  const auto next = [&bytes] {
    const std::size_t size = answer_size(bytes);
    if (size > bytes.size()) throw Failure("the process is silent");
    return answer_payload(std::exchange(bytes, bytes.substr(size)).substr(0, size));
  };
  const Spaces spaces = spaces_from_value(parse_json(next()));
  describe(spaces);
  if (spaces.observation_width() > 10'000) return;
  StepBuffers step(single_agent(spaces), 2);
  while (!bytes.empty()) {
    std::string_view rows = next();
    unpack_all(rows, step.observations.view().flat());
    StepValidator(spaces).results(step.view());
  }
}

void read_navigation_data(std::string_view bytes, const Path&) {
  using namespace navigation;
  const Names parts = parts_of(bytes, 3);
  const auto building = std::make_shared<const Building>(read_connectivity("scan", parts[0]));
  const std::vector<Route> routes =
      read_routes(parts[1], [&](const std::string&) { return building; });
  const Vocabulary vocabulary(routes, 1);
  for (const Route& route : routes) {
    const std::string text = join(route.instructions);
    const Sentence tokens = vocabulary.encode(text);
    const EpisodeSpec spec{&route, route.id, text, tokens};
    EpisodeState episode;
    episode.start(spec);
    while (const auto choice = episode.teacher_action()) {
      check(Panorama{3}.view_along(episode.out_edges()[*choice]) < 36, "a view along each passage");
      check(episode.move(*choice) == 1, "the teacher gets nearer");
    }
    check(!route.has_goal() || episode.metrics().at("spl").number() == 1, "the teacher's SPL is 1");
    to_json(episode.drawing());
  }
  std::istringstream lines(parts[2]);
  if (!parts[2].empty()) read_features(lines);
}

}  // namespace

bool feed(std::string_view reader, std::string_view bytes, const Path& scratch) {
  static const std::map<std::string_view, void (*)(std::string_view, const Path&)> readers{
      {"checkpoint", read_checkpoint_and_act},
      {"config", read_layers_twice},
      {"directory", read_directories},
      {"bridge", read_answers},
      {"navigation", read_navigation_data}};
  try {
    readers.at(reader)(bytes, scratch);
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

}  // namespace rltrain::testing
