#pragma once

#include <deque>

#include "env/gymnasium/interpreters.hpp"
#include "env/gymnasium/shared_step.hpp"
#include "env/options.hpp"

namespace rltrain {

/// The Python processes over which a batch is spread. They step in parallel.
class Shards {
 public:
  struct Shard {
    /// The process's bridge, with this shard's batch selected.
    Bridge& bridge() const { return interpreter->select(batch); }

    std::shared_ptr<Interpreter> interpreter;
    std::size_t batch;
    Range envs;
    std::unique_ptr<SharedStep> shared{};
  };

  /// Has each process make its copies. `recipe` is described in factory.py.
  Shards(const EnvSource& source, const Value& recipe, std::size_t processes,
         const EnvRequest& request);
  ~Shards();

  /// The spaces, as Python describes them.
  const Value& description() const { return description_; }
  /// The names in [env.metrics], in the order of SharedStep::metrics.
  const Names& declared_metrics() const { return declared_metrics_; }
  /// Gives each process its shared arrays. `layout` tells Python the columns of each row.
  void share_memory(const Agents& agents, const Value& layout);

  const std::deque<Shard>& all() const { return shards_; }
  Bridge& first_bridge() const { return shards_.front().bridge(); }
  /// The copy's shard, and its index there.
  std::pair<const Shard&, std::uint32_t> find(std::size_t env_index) const;
  /// Asks the copy's process. The payload is the copy's index there, and then `rest`.
  std::string_view ask(Bridge::Request request, std::size_t env_index,
                       std::string_view rest = "") const;
  void reset(std::size_t env_index, Seed seed);
  /// Steps each shard that has an active copy. `highest` is as in SharedStep::read_results.
  void step(const BatchStep& step, DoneType highest);

 private:
  void open(const EnvSource& source, Value recipe, std::size_t processes,
            const EnvRequest& request);

  std::deque<Shard> shards_;
  Value description_;
  Names declared_metrics_;
  std::size_t constant_count_;
};

}  // namespace rltrain
