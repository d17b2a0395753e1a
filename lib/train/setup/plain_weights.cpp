#include "train/setup/plain_weights.hpp"

#include <fmt/format.h>

#include "store/dataset/tensor_rows.hpp"
#include "store/safetensors.hpp"

namespace rltrain {
namespace {

std::optional<TensorFile> parse_plain_file(const Path& path) try {
  TensorFile file = parse_safetensors(open_bytes(path));
  return file.metadata.find("config") != nullptr && file.metadata.find("spaces") != nullptr
             ? std::nullopt
             : std::optional(std::move(file));
} catch (const Failure&) {
  return std::nullopt;
}

template <class Number>
void save_as(const std::string& name, const Tensor& tensor, Tensors& into) {
  const Tensor flat{tensor.type, {1, element_count(tensor.shape)}, tensor.bytes};
  TensorRows rows(name, flat);
  const std::span<const float> values = rows.row(0);
  // A parameter is checked once it is loaded, since the file may also hold a mask of -inf.
  if (std::is_same_v<Number, double> && !is_finite(values))
    throw Failure(fmt::format("the tensor '{}' is not finite", name));
  std::vector<Number> numbers(values.begin(), values.end());
  Archive::saving_to(into).tensor(name, std::span(numbers), tensor.shape);
}

}  // namespace

Tensors plain_weights(const PolicyPlan& policy, PolicyWeights weights) {
  Tensors tensors;
  const Archive archive = Archive::saving_to(tensors);
  for (const Parameter& parameter : policy.architecture.layout().parameters())
    persist_parameter(archive, parameter, weights.parameters);
  weights.normalizers.persist(archive.within(normalizer_scope));
  return tensors;
}

std::optional<Tensors> read_plain_weights(const Path& path) {
  const auto file = std::filesystem::is_regular_file(path) ? parse_plain_file(path) : std::nullopt;
  if (!file) return std::nullopt;
  const auto is_within = [](const std::string& name, std::string_view scope) {
    return name.starts_with(fmt::format("{}.", scope));
  };
  Tensors tensors;
  for (const auto& [name, tensor] : file->tensors) {
    if (element_count(tensor.shape) == 0) continue;
    if (is_within(name, normalizer_scope)) {
      save_as<double>(name, tensor, tensors);
      if (tensor.type == ElementType::f64) tensors[name] = tensor;  // Nothing is rounded.
    } else {
      save_as<float>(is_within(name, parameter_scope) ? name : join_key(parameter_scope, name),
                     tensor, tensors);
    }
  }
  return tensors;
}

}  // namespace rltrain
