// The Python processes that hold environments, and the pool that starts them together.
#pragma once

#include <memory>
#include <mutex>

#include "bridge/bridge.hpp"
#include "env/options.hpp"

namespace rltrain {

/// Where an environment comes from. A process serves only one source.
struct EnvSource {
  std::string python;
  std::string recipe;  // The config's part of it, as JSON.
  bool is_shared;      // See EnvOptions::is_shared.
  bool is_instance;    // It is the object that `rltrain.train` was given.

  bool operator==(const EnvSource&) const = default;
};

/// One process. Each later batch that it opens takes over the previous batch's first copy.
class Interpreter {
  std::optional<Bridge> own_bridge_;  // Unset for an instance.

 public:
  Interpreter(const EnvSource& source, double timeout);

  /// Returns the number of the batch that the next Request::open makes and selects.
  std::size_t add_batch() { return selected_ = batches_++; }
  /// Directs the following requests to that batch.
  Bridge& select(std::size_t batch);
  void start_closing();

  Bridge& bridge;

 private:
  std::size_t batches_ = 0, selected_ = 0;
};

/// While one exists, processes can start before they are needed, and a copy can outlive its batch.
/// Create it on the main thread.
class InterpreterPool {
 public:
  /// The batches that will follow the probing of a config.
  enum class Sequel { none, training, training_and_evaluation };

  explicit InterpreterPool(Sequel sequel = Sequel::none);
  InterpreterPool(const InterpreterPool&) = delete;
  ~InterpreterPool();

  static Sequel sequel() { return current != nullptr ? current->sequel_ : Sequel::none; }
  /// Starts `count` processes that import what `recipe` names. It does nothing without a pool.
  static void start(const EnvSource& source, const std::string& recipe, std::size_t count,
                    double timeout);
  /// A process for one shard of a batch: one from the pool if it can, and otherwise a new one.
  static std::shared_ptr<Interpreter> take(const EnvSource& source, const EnvRequest& request,
                                           bool is_first_shard);
  /// Whether a copy is open that no batch has yet taken over.
  static bool holds_copy();
  /// Closes the processes that no batch has taken.
  static void close_idle();

 private:
  struct Entry {
    EnvSource source;
    std::shared_ptr<Interpreter> interpreter;
    bool has_copy;
  };

  static inline InterpreterPool* current = nullptr;
  static inline std::mutex mutex;
  Sequel sequel_;
  std::vector<Entry> idle_;
  std::shared_ptr<Interpreter> shared_;  // It has the one copy of `eval.share_env`.
};

}  // namespace rltrain
