#pragma once

#include "base/text/strings.hpp"
#include "base/value.hpp"

namespace rltrain {

/// A config for a person to read, in which a key may have a comment that gives its reason.
class CommentedConfig {
 public:
  /// Sets a dotted key. A key that is set again keeps its place.
  void set(const std::string& key, Value value, const std::string& reason = "");
  /// Sets every key in `layer`, each for the same reason.
  void set_all(const Value& layer, const std::string& reason);
  /// Makes it extend another config.
  void extend(std::string base, std::string reason) {
    base_ = std::move(base);
    base_reason_ = std::move(reason);
  }
  /// Adds a line to the comment at the top.
  void remark(std::string line) { remarks_.push_back(std::move(line)); }

  /// The keys as nested tables.
  const Value& layer() const { return layer_; }
  std::string to_toml() const;

 private:
  void give_reason(const std::string& key, const std::string& reason);

  Value layer_ = Value::table();
  Value reasons_ = Value::table();  // By dotted key.
  Names remarks_;
  std::string base_, base_reason_;
};

}  // namespace rltrain
