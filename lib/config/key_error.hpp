// Mistakes in a config, and how they are shown.
#pragma once

#include <string>

#include "base/error.hpp"
#include "base/value.hpp"

namespace rltrain {

/// An error about one config key. The code that throws it needs only the key; the code that holds
/// the config adds the file and line with `locate`.
class KeyError : public UsageError {
 public:
  enum class Reason { value, unknown_key };

  KeyError(std::string key, const std::string& message, std::string hint = "",
           Reason reason = Reason::value)
      : UsageError(message), key(std::move(key)), hint(std::move(hint)), reason(reason) {}

  std::string key;
  std::string hint;
  Reason reason;
};

/// Shows `error` where its key, or else the nearest table around it, was written in `tree`.
UsageError locate(const KeyError& error, const Value& tree);

/// Formats an error with its source line and a caret:
///     configs/mine.toml:12:1: unknown key 'optimizer.learning_rate'
///       12 | learning_rate = 3e-4
///          | ^ did you mean 'lr'?
UsageError error_at(const Origin& origin, std::size_t column, std::string_view message,
                    std::string_view hint);

/// "configs/mine.toml:12", "--set run.seed=2" or "default".
std::string describe(const Origin& origin);

}  // namespace rltrain
