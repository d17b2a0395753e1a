#include "env/mujoco/own_body/signals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/bytes.hpp"
#include "base/text/suggestion.hpp"
#include "config/key_error.hpp"

namespace rltrain {
namespace {

/// The geom called `name`, or else the colliding geoms of the body called so.
std::vector<std::size_t> geoms_of_foot(const ModelInfo& model, const std::string& name) {
  std::vector<std::size_t> geoms;
  Names candidates;
  for (std::size_t id = 0; id < model.geoms.size(); ++id) {
    const ModelInfo::Geom& geom = model.geoms[id];
    if (!geom.collides || geom.is_terrain) continue;
    for (const std::string& known : {geom.name, model.bodies[geom.body].name}) {
      if (!known.empty() && std::ranges::count(candidates, known) == 0) candidates.push_back(known);
    }
    if (!name.empty() && geom.name == name) return {id};
    if (!name.empty() && model.bodies[geom.body].name == name) geoms.push_back(id);
  }
  if (!geoms.empty()) return geoms;
  throw KeyError(option_key("feet"),
                 fmt::format("the model has no geom or body '{}' that can be a foot", name),
                 candidates.empty() ? "" : offer_names(candidates, name));
}

}  // namespace

Signals::Signals(const OwnBodyOptions& options, const ModelInfo& model, Catalog& catalog)
    : options_(options),
      base_(find_floating_base(model)),
      foot_names_(options.feet.value_or(Names())) {
  offer_base(catalog);
  offer_feet(model, catalog);
  offer_gait(catalog);
  commands_.reserve(options.commands.size());
  for (const auto& [name, command] : options.commands)
    catalog.offer({std::string(command_prefix) + name, commands_.emplace_back(command.low.size())});
}

void Signals::offer_base(Catalog& catalog) {
  if (!base_) {
    return catalog.explain_absence({"gravity", "velocity", "angular_velocity"},
                                   "it needs a floating base: a body with a free joint");
  }
  static const Names axes{"the base's x", "the base's y", "the base's z"};
  catalog.offer({.name = "gravity", .values = motion_.gravity, .labels = axes});
  catalog.offer({.name = "velocity", .values = motion_.velocity, .labels = axes});
  catalog.offer({.name = "angular_velocity", .values = motion_.angular_velocity, .labels = axes});
}

void Signals::offer_feet(const ModelInfo& model, Catalog& catalog) {
  if (foot_names_.empty())
    return catalog.explain_absence({"feet.contact", "feet.height"}, "set env.options.feet");
  for (const std::string& name : foot_names_) foot_geoms_.push_back(geoms_of_foot(model, name));
  for (const auto& [name, values] :
       {std::pair{"feet.contact", &contacts_}, {"feet.height", &heights_}}) {
    values->resize(foot_names_.size());
    catalog.offer({.name = name, .values = *values, .stage = Stage::motion, .labels = foot_names_});
  }
}

void Signals::offer_gait(Catalog& catalog) {
  if (!options_.gait) {
    return catalog.explain_absence({"gait.clock", "gait.contact", "gait.height"},
                                   "set env.options.gait");
  }
  for (const char* function : {"sin", "cos"})
    clock_labels_.push_back(fmt::format("{} of 2 pi t / {} s", function, options_.gait->period));
  wanted_contacts_.resize(options_.gait->phases.size());
  wanted_heights_.resize(options_.gait->phases.size());
  catalog.offer({.name = "gait.clock", .values = clock_, .labels = clock_labels_});
  catalog.offer({.name = "gait.contact", .values = wanted_contacts_, .labels = foot_names_});
  catalog.offer({.name = "gait.height", .values = wanted_heights_, .labels = foot_names_});
}

void Signals::update(const Simulation& body, double seconds) {
  if (base_) motion_ = base_->motion(body);
  update_feet(body);
  if (options_.gait) update_gait(*options_.gait, seconds);
}

void Signals::update_feet(const Simulation& body) {
  for (std::size_t foot = 0; foot < foot_geoms_.size(); ++foot) {
    contacts_[foot] = 0;
    heights_[foot] = INFINITY;
    for (const std::size_t geom : foot_geoms_[foot]) {
      if (body.is_touching(geom)) contacts_[foot] = 1;
      heights_[foot] = std::min(heights_[foot], body.lowest_point(geom));
    }
  }
}

// A swinging foot follows a raised cosine, so that it lifts and lands with no vertical speed.
void Signals::update_gait(const GaitOptions& gait, double seconds) {
  constexpr double turn = 2 * std::numbers::pi;
  const double strides = seconds / gait.period;
  clock_ = {std::sin(turn * strides), std::cos(turn * strides)};
  for (std::size_t foot = 0; foot < gait.phases.size(); ++foot) {
    const double swung = std::fmod(strides + 1 - gait.phases[foot], 1) / gait.swing;
    wanted_contacts_[foot] = swung < 1 ? 0 : 1;
    wanted_heights_[foot] = swung < 1 ? gait.lift * (1 - std::cos(turn * swung)) / 2 : 0;
  }
}

void Signals::draw_commands(std::uint64_t elapsed, Random& random) {
  for (std::size_t index = 0; index < commands_.size(); ++index) {
    const CommandOptions& command = options_.commands[index].second;
    if (elapsed % command.every.value_or(SIZE_MAX) != 0) continue;
    for (std::size_t i = 0; i < command.low.size(); ++i)
      commands_[index][i] = random.uniform(command.low[i], command.high[i]);
  }
}

void Signals::save(std::string& state) const {
  for (const std::vector<double>& command : commands_) pack_all(state, std::span(command));
}

void Signals::load(std::string_view& state) {
  for (std::vector<double>& command : commands_) unpack_all(state, std::span(command));
}

}  // namespace rltrain
