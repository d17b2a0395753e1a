#include "net/shorthand.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "net/inputs.hpp"

namespace rltrain {
namespace {

struct Convolution {
  int channels, kernel, stride;
};

class ShorthandExpander {
 public:
  explicit ShorthandExpander(const NetworkOptions& options) : options_(options) {}

  std::string add_features(const Spaces& spaces) {
    const std::vector<ObservationPart>& parts = spaces.observation;
    if (parts.size() == 1) return is_image(parts[0]) ? add_cnn("cnn", parts[0]) : "observation";
    Value::Array branches;
    for (const ObservationPart& part : parts) {
      const std::string key = part.name.substr(part.name.find('.') + 1);
      const std::string name =
          fmt::format("part{}{}", branches.size(), is_plain_name(key) ? "_" + key : "");
      branches.emplace_back(is_image(part) ? add_cnn(name, part) : add(name, "flatten", part.name));
    }
    return add("features", "concat", branches);
  }

  void add_head(const Head& head, const std::string& features) {
    const std::string& tower = head.tower.empty() ? head.name : head.tower;
    if (!tower_outputs_.contains(tower)) {
      tower_outputs_[tower] =
          add_tower(tower, head.reads_action
                               ? add(tower + "_input", "concat", Value::Array{features, "action"})
                               : features);
    }
    add(head.name, "dense", tower_outputs_[tower]);
  }

  Value layers = Value::table();

 private:
  std::string add(const std::string& name, const std::string& kind, const Value& input,
                  std::initializer_list<Value::Member> keys = {}) {
    Value& layer = layers.set(name, Value::table(keys));
    layer.set("kind", kind);
    layer.set("input", input);
    return name;
  }

  /// Adds the CNN of Mnih et al. (2015) if the image is large enough, and otherwise a smaller one.
  std::string add_cnn(const std::string& name, const ObservationPart& part) {
    const Shape image = image_of(part.shape, std::nullopt).shape;
    const bool is_large = std::min(image[1], image[2]) >= 36;
    const std::vector<Convolution> large{{32, 8, 4}, {64, 4, 2}, {64, 3, 1}};
    const std::vector<Convolution> small{{16, 3, 1}, {32, 3, 2}};
    std::string input = part.name;
    std::size_t depth = 0;
    for (const auto& [channels, kernel, stride] : is_large ? large : small) {
      input =
          add(fmt::format("{}_{}", name, ++depth), "conv2d", input,
              {{"size", channels}, {"kernel", kernel}, {"stride", stride}, {"activation", "relu"}});
    }
    return add(name, "dense", input, {{"size", is_large ? 512 : 128}, {"activation", "relu"}});
  }

  std::string add_tower(const std::string& name, std::string input) {
    const std::vector<std::size_t> widths = options_.hidden.value_or(std::vector<std::size_t>{});
    const std::string& activation =
        activation_names()[static_cast<std::size_t>(options_.activation)];
    std::size_t depth = 0;
    for (const std::size_t width : widths) {
      input = add(fmt::format("{}_{}", name, ++depth), "dense", input,
                  {{"size", width}, {"activation", activation}});
    }
    if (options_.memory == "none") return input;
    return add(name + "_memory", options_.memory, input,
               {{"size", options_.memory_size.value_or(widths.empty() ? 64 : widths.back())}});
  }

  const NetworkOptions& options_;
  std::map<std::string, std::string> tower_outputs_;
};

}  // namespace

std::vector<NamedLayer> expand_shorthand(const NetworkOptions& options, const Spaces& spaces,
                                         const std::vector<Head>& heads) {
  ShorthandExpander expander(options);
  const std::string features = expander.add_features(spaces);
  for (const Head& head : heads) expander.add_head(head, features);
  return read_layers(expander.layers);
}

}  // namespace rltrain
