#pragma once

#include <deque>

#include "env/gymnasium/bridge.hpp"
#include "env/options.hpp"

namespace rltrain {

/// A batch that lives in Python processes, each with a stretch of the slots. They step at once.
class RemoteEnvironment final : public Environment {
 public:
  /// `recipe` is what making.py takes.
  RemoteEnvironment(const std::string& python, Value recipe, std::size_t processes,
                    const EnvRequest& request);

  const Spaces& spaces() const override { return spaces_; }
  void reset(std::size_t slot, Seed seed, std::span<float> observation) override;
  void step(const BatchStep& step) override;
  Value metrics(std::size_t slot) override;

  bool can_save() const override { return false; }
  std::string save(std::size_t slot) const override;
  void load(std::size_t slot, std::string_view state) override;

  Bridge& first_bridge() { return shares_.front().bridge; }

 private:
  struct Share {
    Share(const std::string& python, double timeout, Range slots)
        : bridge(python, timeout), slots(slots) {}

    Bridge bridge;
    Range slots;
  };

  /// Starts `message_` with the slot's number within its share.
  Bridge& address(std::size_t slot);

  std::deque<Share> shares_;
  Spaces spaces_;
  std::string message_;
};

}  // namespace rltrain
