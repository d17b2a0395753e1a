#pragma once

#include "command.hpp"

namespace rltrain {

/// The command that `context.command_line` asks for, with its arguments set; null once help or
/// the version has been printed. Throws UsageError.
std::unique_ptr<Command> parse_command_line(CommandContext& context);

}  // namespace rltrain
