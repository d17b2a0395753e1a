#include "env/mujoco/own_body/model_variation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text/suggestion.hpp"
#include "config/key_error.hpp"

namespace rltrain {
namespace {

constexpr std::string_view scale_suffix = "_scale";
constexpr std::array object_kinds{"body", "geom", "pair", "joint", "actuator"};

/// KIND.OBJECT.PROPERTY, where only the object's name may hold dots.
struct ParameterName {
  std::string kind, object, property;
  bool is_scale;
};

ParameterName parse_parameter_name(const std::string& name) {
  const Names words = split(name, '.');
  ParameterName parsed{words.front(), "", words.back(), name.ends_with(scale_suffix)};
  if (words.size() > 2) parsed.object = join(std::span(words).subspan(1, words.size() - 2), ".");
  if (parsed.is_scale) parsed.property.resize(parsed.property.size() - scale_suffix.size());
  return parsed;
}

[[noreturn]] void refuse_parameter(const ModelInfo& model, const VariedConstant& constant,
                                   const ParameterName& wanted) {
  Names properties, objects;
  for (const ModelInfo::Parameter& known : model.parameters) {
    if (known.kind != wanted.kind) continue;
    if (std::ranges::count(properties, known.property) == 0) properties.push_back(known.property);
    if (known.property == wanted.property && !known.object.empty()) objects.push_back(known.object);
  }
  if (!properties.empty() && std::ranges::count(properties, wanted.property) == 0) {
    throw KeyError(constant.key,
                   fmt::format("no {}'s '{}' can be varied; write {}.NAME.PROPERTY", wanted.kind,
                               wanted.property, wanted.kind),
                   offer_names(properties, wanted.property), KeyError::Reason::unknown_key);
  }
  throw KeyError(constant.key,
                 fmt::format("the model has no {} '{}' with a {}", wanted.kind, wanted.object,
                             wanted.property),
                 objects.empty() ? "none has a name" : offer_names(objects, wanted.object),
                 KeyError::Reason::unknown_key);
}

}  // namespace

bool ModelVariation::is_kind(const std::string& word) {
  return std::ranges::count(object_kinds, word) > 0;
}

double* ModelVariation::add(const VariedConstant& constant) {
  const ParameterName wanted = parse_parameter_name(constant.name);
  if (!is_kind(wanted.kind)) return nullptr;
  Constant found{constant.name, wanted.is_scale ? Effect::scales : Effect::sets_matches};
  bool is_zero = true;
  for (std::size_t index = 0; index < model_.parameters.size(); ++index) {
    const ModelInfo::Parameter& known = model_.parameters[index];
    if (known.kind != wanted.kind || known.property != wanted.property || wanted.object.empty())
      continue;
    if (known.object != wanted.object &&
        !(known.matches_patterns && matches_pattern(wanted.object, known.object)))
      continue;
    found.parameters.push_back(index);
    if (known.object == wanted.object && !wanted.is_scale) found.effect = Effect::sets_one;
    is_zero &= known.value == 0;
  }
  if (found.parameters.empty()) refuse_parameter(model_, constant, wanted);
  for (const Constant& other : constants_) {
    if (found.effect != Effect::sets_matches || other.effect != found.effect ||
        std::ranges::find_first_of(found.parameters, other.parameters) == found.parameters.end())
      continue;
    throw KeyError(
        constant.key,
        fmt::format("'{}' and '{}' set some of the same numbers", constant.name, other.name),
        "narrow one pattern, or name objects exactly");
  }
  if (wanted.is_scale && is_zero) {
    throw KeyError(constant.key, fmt::format("'{}' would multiply only zeros", constant.name),
                   "leave out _scale to give the values themselves");
  }
  const double least = std::min(constant.range.from, constant.range.last());
  const bool is_mass = wanted.property == "mass";
  if (least < 0 || (is_mass && least == 0)) {
    throw KeyError(constant.key, fmt::format("'{}' must be {} 0, not {}", constant.name,
                                             is_mass ? "above" : "at least", least));
  }
  return &constants_.emplace_back(std::move(found)).value;
}

void ModelVariation::apply(Simulation& body) {
  std::map<std::size_t, double> values;
  for (const Effect effect : {Effect::sets_matches, Effect::sets_one, Effect::scales}) {
    for (const Constant& constant : constants_) {
      if (constant.effect != effect) continue;
      for (const std::size_t index : constant.parameters) {
        double& value = values.try_emplace(index, model_.parameters[index].value).first->second;
        value = effect == Effect::scales ? value * constant.value : constant.value;
      }
    }
  }
  std::vector<std::pair<std::size_t, double>> wanted(values.begin(), values.end());
  if (wanted != applied_) body.set_parameters(applied_ = std::move(wanted));
}

}  // namespace rltrain
