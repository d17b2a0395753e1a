#include "env/gymnasium/shards.hpp"

#include <algorithm>
#include <atomic>

#include "base/bytes.hpp"
#include "base/text/json.hpp"

namespace rltrain {
namespace {

using Request = Bridge::Request;

/// The batches open in this process. A failure to open another gets a hint if there are any.
std::atomic<std::size_t> open_batches = 0;

}  // namespace

Shards::Shards(const EnvSource& source, const Value& recipe, std::size_t processes,
               const EnvRequest& request)
    : constant_count_(recipe.at("constants").items().size()) {
  for (const Value& metric : recipe.at("metrics").items())
    declared_metrics_.push_back(metric.items()[0].string());
  try {
    open(source, recipe, processes, request);
  } catch (const Failure& failure) {
    const bool has_others = open_batches > 0 || shards_.size() > 1 ||
                            (!request.is_handed_on && InterpreterPool::holds_copy());
    if (source.is_shared || !has_others) throw;
    throw Failure(
        std::string(failure.what()) +
        "\n  other copies were open. If only one can exist on a machine, set eval.share_env = "
        "true");
  }
  ++open_batches;
}

Shards::~Shards() {
  for (const Shard& shard : shards_) {
    if (shard.interpreter.use_count() == 1) shard.interpreter->start_closing();
  }
  --open_batches;
}

void Shards::open(const EnvSource& source, Value recipe, std::size_t processes,
                  const EnvRequest& request) {
  recipe.set("seed", Random(request.seed).bits() >> 33);
  processes = std::min(processes, request.num_envs);
  for (std::size_t i = 0; i < processes; ++i) {
    std::shared_ptr<Interpreter> interpreter = InterpreterPool::take(source, request, i == 0);
    const std::size_t batch = interpreter->add_batch();
    const Shard& shard = shards_.emplace_back(
        Shard{std::move(interpreter), batch, Range{0, request.num_envs}.part(i, processes)});
    recipe.set("num_envs", shard.envs.size);
    recipe.set("first_index", shard.envs.offset);
    shard.bridge().send(Request::open, to_json(recipe));
  }
  for (const Shard& shard : shards_) {
    const Value description = parse_json(shard.bridge().receive());
    if (description_.is_null()) description_ = description;
    if (description != description_) throw Failure("its copies have different spaces");
  }
}

void Shards::share_memory(const Agents& agents, const Value& layout) {
  const RowWidths widths(agents);
  for (Shard& shard : shards_) {
    shard.shared = std::make_unique<SharedStep>(
        shard.bridge().memory(),
        SharedStep::Sizes{shard.envs.size * agents.size(), widths.action, widths.observation,
                          constant_count_, declared_metrics_.size()});
    shard.bridge().ask(
        Request::set_layout,
        to_json(Value::table({{"memory", shard.shared->layout()}, {"row", layout}})));
  }
}

std::pair<const Shards::Shard&, std::uint32_t> Shards::find(std::size_t env_index) const {
  const Shard& shard = *std::ranges::partition_point(
      shards_, [env_index](const Shard& earlier) { return earlier.envs.end() <= env_index; });
  return {shard, static_cast<std::uint32_t>(env_index - shard.envs.offset)};
}

std::string_view Shards::ask(Request request, std::size_t env_index, std::string_view rest) const {
  const auto [shard, local_index] = find(env_index);
  std::string message;
  pack(message, local_index);
  return shard.bridge().ask(request, message.append(rest));
}

void Shards::reset(std::size_t env_index, Seed seed) {
  std::string message;
  // Many environments hand their seed to code that takes only a signed 32-bit number.
  pack(message, static_cast<std::uint32_t>(Random(seed).bits() >> 33));
  ask(Request::reset, env_index, message);
}

void Shards::step(const BatchStep& step, DoneType highest) {
  const auto has_work = [&](const Shard& shard) {
    return std::ranges::any_of(shard.envs.of(step.active), std::identity());
  };
  for (Shard& shard : shards_) {
    if (!has_work(shard)) continue;
    shard.shared->write_actions(step.slice(shard.envs));
    Bridge& bridge = shard.bridge();
    shard.shared->ring();
    if (shards_.size() == 1 && shard.shared->is_answered_soon())
      return shard.shared->read_results(step, highest);
    bridge.send(Request::step, "");
  }
  for (Shard& shard : shards_) {
    if (!has_work(shard)) continue;
    shard.bridge().receive();
    shard.shared->read_results(step.slice(shard.envs), highest);
  }
}

}  // namespace rltrain
