#include "command_line.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "base/error.hpp"
#include "base/text/suggestion.hpp"
#include "provenance.hpp"

namespace rltrain {
namespace {

class Cli11Arguments final : public Arguments {
 public:
  explicit Cli11Arguments(CLI::App& app) : app_(app) {}

  void flag(const std::string& name, bool& field, const std::string& help) override {
    app_.add_flag(name, field, help);
  }

  void option(const std::string& name, const std::string& placeholder,
              std::optional<std::string>& field, const std::string& help) override {
    app_.add_option_function<std::string>(
            name, [&field](const std::string& value) { field = value; }, help)
        ->type_name(placeholder);
  }

  void required(const std::string& name, std::string& field, const std::string& help) override {
    app_.add_option(name, field, help)->required()->type_name("PATH");
  }

  void several(const std::string& name, Names& field, const std::string& help) override {
    app_.add_option(name, field, help)->required()->type_name("PATH");
  }

  void repeated(const std::string& name, const std::string& placeholder, Names& field,
                const std::string& help) override {
    app_.add_option(name, field, help)->allow_extra_args(false)->type_name(placeholder);
  }

 private:
  CLI::App& app_;
};

const CommandEntry& find_command(const std::string& name) {
  Names names;
  for (const CommandEntry& entry : commands()) {
    if (name == entry.name) return entry;
    names.emplace_back(entry.name);
  }
  throw UsageError(fmt::format("unknown command '{}': {}", name, offer_names(names, name)));
}

std::string overview() {
  std::string text =
      "rltrain trains reinforcement-learning agents from TOML configs.\n\nUsage: rltrain COMMAND "
      "[ARGUMENTS]\n\n";
  for (const CommandEntry& entry : commands())
    text += fmt::format("  {:<9}{}\n", entry.name, entry.help);
  return text + "\n`rltrain COMMAND --help` says more; `rltrain --version` prints the version.\n";
}

/// Runs before parsing, since a misspelt option would otherwise be reported as a missing required
/// option.
void refuse_unknown_options(const CLI::App& app, const Names& words) {
  Names known;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  for (const std::string& word : words) {
    if (word == "--") return;
    const std::string name = word.substr(0, word.find('='));
    if (!name.starts_with("--") || std::ranges::find(known, name) != known.end()) continue;
    throw UsageError(fmt::format("unknown option '{}': {}", name, offer_names(known, name)));
  }
}

}  // namespace

std::unique_ptr<Command> parse_command_line(CommandContext& context) {
  const Names& words = context.command_line;
  if (words.size() < 2) throw UsageError("a command is needed\n\n" + overview());
  if (words[1] == "--version") {
    CommandContext::print(version_line() + "\n");
    return nullptr;
  }
  if (words[1] == "--help" || words[1] == "-h" || words[1] == "help") {
    CommandContext::print(overview());
    return nullptr;
  }

  const CommandEntry& entry = find_command(words[1]);
  std::unique_ptr<Command> command = entry.make();
  CLI::App app(entry.help, fmt::format("rltrain {}", entry.name));
  app.footer(fmt::format("Example: rltrain {}", entry.example));
  Cli11Arguments arguments(app);
  command->declare(arguments);
  arguments.flag("--json", context.json, "Print exactly one JSON document");
  refuse_unknown_options(app, words);
  try {
    app.parse(Names(words.rbegin(), words.rend() - 2));
  } catch (const CLI::CallForHelp&) {
    CommandContext::print(app.help());
    return nullptr;
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{}\n  for example: rltrain {}", error.what(), entry.example));
  }
  return command;
}

}  // namespace rltrain
