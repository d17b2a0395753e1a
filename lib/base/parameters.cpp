#include "base/parameters.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/matrix.hpp"

namespace rltrain {

void ParameterLayout::start_group(std::string name) {
  groups_.push_back({std::move(name), {size_, 0}});
}

Range ParameterLayout::add(Parameter parameter) {
  check(!groups_.empty(), "a group before the first parameter");
  constexpr std::size_t line = cache_line / sizeof(float);
  const Range range = parameter.range = {size_, element_count(parameter.shape)};
  parameters_.push_back(std::move(parameter));
  size_ += (range.size + line - 1) / line * line;
  groups_.back().range.size = size_ - groups_.back().range.offset;
  return range;
}

const Parameter* ParameterLayout::find(std::string_view name) const {
  const auto found = std::ranges::find(parameters_, name, &Parameter::name);
  return found == parameters_.end() ? nullptr : &*found;
}

std::size_t ParameterLayout::count() const {
  std::size_t count = 0;
  for (const Parameter& parameter : parameters_) count += parameter.range.size;
  return count;
}

void persist_parameter(const Archive& archive, const Parameter& parameter,
                       std::span<float> buffer) {
  const std::span<float> memory = parameter.range.of(buffer);
  if (!parameter.is_transposed) return archive.tensor(parameter.name, memory, parameter.shape);
  const std::size_t outputs = parameter.shape.front();
  const std::size_t inputs = memory.size() / outputs;
  std::vector<float> file(memory.size());
  const auto for_each_pair = [&](auto copy) {
    for (std::size_t out = 0; out < outputs; ++out) {
      for (std::size_t in = 0; in < inputs; ++in) {
        copy(memory[in * outputs + out], file[out * inputs + in]);
      }
    }
  };
  if (!archive.is_loading()) for_each_pair([](float held, float& saved) { saved = held; });
  archive.tensor(parameter.name, std::span(file), parameter.shape);
  if (archive.is_loading()) for_each_pair([](float& held, float saved) { held = saved; });
}

}  // namespace rltrain
