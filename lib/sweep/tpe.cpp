// The Tree-structured Parzen Estimator (TPE; Bergstra et al., 2011), run by Optuna through tpe.py.
// Trials come in batches, and each batch is proposed from all earlier batches. So a sweep has the
// same trials on any number of jobs or machines, and wherever it was stopped.
#include <fmt/format.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "base/embedded.hpp"
#include "base/error.hpp"
#include "base/os/subprocess.hpp"
#include "base/text/json.hpp"
#include "sweep/proposals.hpp"

namespace rltrain {
namespace {

using Domain = SweepParameter::Domain;

/// The Python process that runs tpe.py.
class Optuna {
 public:
  explicit Optuna(const std::string& python) {
    const auto refuse = [](const std::string& cause) {
      throw UsageError(fmt::format(
          "sweep.method \"tpe\" needs Optuna, but {}\n  install it with `pip install optuna` or "
          "`conda install -c conda-forge optuna`, or set sweep.python to an interpreter that has "
          "it",
          cause));
    };
    const std::optional<Path> program = find_program(python);
    if (!program) refuse(fmt::format("there is no Python at '{}'", python));
    try {
      start(*program);
      receive();
    } catch (const Failure& failure) {
      refuse(fmt::format("{} cannot import it: {}", program->string(), failure.what()));
    }
  }

  Value ask(const Value& request) try {
    const std::string line = to_json(request) + "\n";
    for (std::string_view rest = line; !rest.empty();) {
      const ssize_t sent = ::send(socket_->number(), rest.data(), rest.size(), MSG_NOSIGNAL);
      if (sent < 0) break;  // The process has gone; `receive` will report why.
      rest.remove_prefix(static_cast<std::size_t>(sent));
    }
    return receive();
  } catch (const Failure& failure) {
    throw Failure(fmt::format("Optuna failed: {}", failure.what()));
  }

 private:
  void start(const Path& program) {
    auto [ours, theirs] = make_socket_pair();
    socket_.emplace(std::move(ours));
    // No file in the working directory may shadow an import.
    const std::string bootstrap =
        "import sys; sys.path[:] = filter(None, sys.path); exec(sys.argv[2])";
    child_.emplace(
        Subprocess::Launch{.command = {program, "-c", bootstrap, std::to_string(theirs.number()),
                                       std::string(embedded_file("sweep/tpe.py"))},
                           .environment = environment_variables(),
                           .shared_descriptors = {theirs.number()}});
  }

  /// Throws Failure, with the last line of its errors, if the process ends instead.
  Value receive() {
    std::string line;
    for (std::array<char, 4096> chunk{}; !line.ends_with('\n');) {
      const ssize_t count = ::recv(socket_->number(), chunk.data(), chunk.size(), 0);
      if (count <= 0) throw Failure(last_words());
      line.append(chunk.data(), static_cast<std::size_t>(count));
    }
    return parse_json(line);
  }

  std::string last_words() {
    std::optional<int> status;
    while (!(status = child_->poll()))
      Subprocess::wait_for_any(std::array<const Subprocess*, 1>{&*child_}, std::chrono::seconds(1));
    const std::string_view errors = trim(child_->errors());
    return errors.empty() ? "it " + describe_exit(*status) : split(errors, '\n').back();
  }

  std::optional<Descriptor> socket_;
  std::optional<Subprocess> child_;
};

class Tpe final : public Proposer {
 public:
  explicit Tpe(const SweepDesign& design)
      : design_(design),
        searched_(design.searched_parameters()),
        optuna_(design.options.python.value_or("python3")) {}

  std::vector<TrialSpec> propose(std::size_t, std::span<const RankedTrial* const> ranked) override {
    const SweepOptions& options = design_.options;
    const std::size_t point = design_.position_of(*ranked.front()->trial);
    const auto is_known = [&](std::size_t i) {
      return design_.numbers.contains(design_.number_at(point, i));
    };
    std::size_t next = 0;
    while (is_known(next)) ++next;
    // A gap among the random draws means that they have used up the combinations.
    if (next < options.draws() || next >= options.trials || exhausted_.contains(point)) return {};

    const std::size_t first = next - (next - options.draws()) % options.batch;
    const std::size_t count = std::min(options.batch, options.trials - first);
    Value::Array history;
    for (const RankedTrial* candidate : ranked) {
      if (design_.index_of(*candidate->trial) < first)
        history.push_back(to_optuna(candidate->trial->parameters));
    }
    const Value answer =
        optuna_.ask(Value::table({{"space", space()},
                                  {"ranked", history},
                                  {"count", count},
                                  {"seed", (design_.seed / first).value() >> 32}}));
    std::vector<TrialSpec> proposed;
    for (std::size_t i = 0; i < answer.items().size(); ++i) {
      if (!is_known(first + i))
        proposed.push_back(
            {design_.number_at(point, first + i), from_optuna(answer.items()[i], point)});
    }
    if (proposed.empty()) exhausted_.insert(point);
    return proposed;
  }

 private:
  Value space() const {
    Value space = Value::table();
    for (const auto& [key, domain, values] : searched_) {
      if (domain == Domain::list) {
        space.set(key, Value::table({{"choices", values.size()}}));
        continue;
      }
      space.set(key, Value::table({{"low", values[0]},
                                   {"high", values[1]},
                                   {"is_log", domain == Domain::log},
                                   {"is_whole", domain == Domain::integer}}));
    }
    return space;
  }

  /// Optuna knows a list's values by their positions.
  Value to_optuna(const Value& parameters) const {
    Value encoded = Value::table();
    for (const auto& [key, domain, values] : searched_) {
      const Value& value = parameters.at(key);
      encoded.set(key, domain == Domain::list
                           ? Value(std::ranges::find(values, value) - values.begin())
                           : value);
    }
    return encoded;
  }

  Value from_optuna(const Value& encoded, std::size_t point) const {
    return design_.values_at(design_.points[point], [&](const SweepParameter& parameter) {
      const Value& value = encoded.at(parameter.key);
      return parameter.domain == Domain::list
                 ? parameter.values.at(static_cast<std::size_t>(value.integer()))
                 : value;
    });
  }

  const SweepDesign& design_;
  std::vector<SweepParameter> searched_;
  Optuna optuna_;
  std::set<std::size_t> exhausted_;  // The grid points that have had every combination.
};

}  // namespace

std::unique_ptr<Proposer> make_tpe(const SweepDesign& design) {
  return std::make_unique<Tpe>(design);
}

}  // namespace rltrain
