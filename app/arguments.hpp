// Declares a command's arguments without including CLI11.
#pragma once

#include <optional>
#include <string>

#include "base/os/file.hpp"
#include "base/text/strings.hpp"

namespace rltrain {

/// Names are as typed: "--out", or "CONFIG" for one given by position.
class Arguments {
 public:
  virtual ~Arguments() = default;

  virtual void flag(const std::string& name, bool& field, const std::string& help) = 0;
  virtual void option(const std::string& name, const std::string& placeholder,
                      std::optional<std::string>& field, const std::string& help) = 0;
  virtual void required(const std::string& name, std::string& field, const std::string& help) = 0;
  /// One or more positional arguments.
  virtual void several(const std::string& name, Names& field, const std::string& help) = 0;
  /// An option that may be given any number of times.
  virtual void repeated(const std::string& name, const std::string& placeholder, Names& field,
                        const std::string& help) = 0;

  /// A run or a checkpoint, given by position or as --checkpoint.
  void checkpoint(std::string& field) {
    required("RUN,--checkpoint", field, "A checkpoint file, or a run or a sweep for its best");
  }

  void assignments(Names& field) {
    repeated("--set", "KEY=VALUE", field,
             "Override one key; @FILE reads one KEY=VALUE from each line; may be repeated");
  }
};

}  // namespace rltrain
