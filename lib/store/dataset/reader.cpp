#include "store/dataset/reader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "base/checksum.hpp"
#include "base/error.hpp"
#include "store/dataset/names.hpp"
#include "store/dataset/tensor_rows.hpp"
#include "store/safetensors.hpp"

namespace rltrain {
namespace {

namespace names = dataset_names;
using Type = ObservationPart::Type;

TensorFile open_dataset(const Path& path) {
  const ByteSource bytes = open_bytes(path);
  try {
    if (bytes.size() < sizeof(std::uint64_t)) throw Failure("it is empty or cut short");
    return parse_safetensors(bytes);
  } catch (const Failure& failure) {
    throw Failure(fmt::format("{} is no safetensors file, or is cut short: {}", path.string(),
                              failure.what()));
  }
}

Names names_in(const Tensors& tensors) {
  Names all;
  for (const auto& [name, tensor] : tensors) all.push_back(name);
  return all;
}

Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

bool is_whole_within(float value, float low, float high) {
  return value >= low && value <= high && value == std::trunc(value);
}

/// The names and widths of the action's tensors, in order: "actions" if present, and otherwise
/// "actions.KEY" for each part of a Dict or Tuple.
std::vector<std::pair<std::string, std::size_t>> action_tensors(const Tensors& tensors,
                                                                const Spaces& spaces) {
  std::vector<std::pair<std::string, std::size_t>> all;
  for (const ActionPart& part : spaces.action) {
    const bool is_joined = part.name.empty() || tensors.contains(names::actions);
    const std::string name =
        names::actions + (is_joined ? "" : part.name.substr(part.name.find('.')));
    if (all.empty() || all.back().first != name) all.emplace_back(name, 0);
    all.back().second += part.width();
  }
  return all;
}

/// Turns a file's rows into those of the spaces, and checks every value.
class RowDecoder {
 public:
  RowDecoder(const Path& path, const Tensors& tensors, const Spaces& spaces, bool has_next)
      : path_(path),
        spaces_(spaces),
        layout_(spaces.row_layout()),
        rewards_(open(tensors, names::rewards)),
        terminals_(open(tensors, names::terminals)),
        timeouts_(open(tensors, names::timeouts)) {
    for (const ObservationPart& part : spaces.observation) {
      parts_.push_back(open(tensors, names::observations(part)));
      if (has_next) next_parts_.push_back(open(tensors, names::next_observations(part)));
    }
    for (const auto& [name, width] : action_tensors(tensors, spaces)) {
      tensor_of_column_.insert(tensor_of_column_.end(), width, actions_.size());
      actions_.push_back(open(tensors, name));
    }
    action_.resize(tensor_of_column_.size());
    if (tensors.contains(names::action_masks)) masks_.emplace(open(tensors, names::action_masks));
    if (tensors.contains(names::next_action_masks))
      next_masks_.emplace(open(tensors, names::next_action_masks));
  }

  void observation(std::size_t row, std::span<float> result) {
    decode_parts(parts_, row, result);
    if (masks_)
      std::ranges::copy(flags(*masks_, row), layout_[Role::action_mask].of(result).begin());
  }
  void next_observation(std::size_t row, std::span<float> result) {
    decode_parts(next_parts_, row, result);
    if (next_masks_)
      std::ranges::copy(flags(*next_masks_, row), layout_[Role::action_mask].of(result).begin());
  }

  /// `observation` is this row's observation, which holds its action mask.
  std::span<const float> action(std::size_t row, std::span<const float> observation) {
    float* next = action_.data();
    for (TensorRows& tensor : actions_) next = std::ranges::copy(tensor.row(row), next).out;
    const std::span<const float> action = action_;
    std::size_t column = 0, mask = layout_[Role::action_mask].offset;
    for (const ActionPart& part : spaces_.action) {
      const TensorRows& tensor = actions_[tensor_of_column_[column]];
      if (part.is_discrete()) {
        const float value = action[column];
        const auto first = static_cast<float>(part.start);
        const float last = first + static_cast<float>(part.choices - 1);
        if (!is_whole_within(value, first, last))
          refuse(tensor, row, value, fmt::format("the choices go from {} to {}", first, last));
        if (masks_ && observation[mask + static_cast<std::size_t>(value - first)] == 0)
          refuse(tensor, row, value, "that row's action mask forbids it");
      }
      for (std::size_t i = 0; i < part.low.size(); ++i) {
        const float value = action[column + i];
        if (std::isfinite(value) && value >= part.low[i] && value <= part.high[i]) continue;
        refuse(tensor, row, value,
               fmt::format("the bounds of element {} are {} and {}", column + i, part.low[i],
                           part.high[i]));
      }
      column += part.width();
      mask += part.choices;
    }
    return action;
  }

  double reward(std::size_t row) {
    const float reward = rewards_.row(row)[0];
    if (!std::isfinite(reward)) refuse(rewards_, row, reward, "a reward must be finite");
    return reward;
  }

  DoneType done(std::size_t row) {
    const bool is_timeout = flags(timeouts_, row)[0] != 0;
    if (flags(terminals_, row)[0] != 0) return DoneType::terminated;
    return is_timeout ? DoneType::truncated : DoneType::none;
  }

 private:
  static TensorRows open(const Tensors& tensors, const std::string& name) {
    return {name, tensors.at(name)};
  }

  [[noreturn]] void refuse(const TensorRows& tensor, std::size_t row, float value,
                           std::string_view rule) const {
    throw Failure(fmt::format("{}: row {} of '{}' holds {}, but {}", path_.string(), row,
                              tensor.name(), value, rule));
  }

  std::span<const float> flags(TensorRows& tensor, std::size_t row) const {
    for (const float value : tensor.row(row)) {
      if (value != 0 && value != 1) refuse(tensor, row, value, "a flag is 0 or 1");
    }
    return tensor.row(row);
  }

  /// Also writes a mask that allows every action, and NaN for the targets from `info`.
  void decode_parts(std::vector<TensorRows>& tensors, std::size_t row, std::span<float> result) {
    for (std::size_t index = 0; index < tensors.size(); ++index) {
      const ObservationPart& part = spaces_.observation[index];
      const std::span<const float> values = tensors[index].row(row);
      const std::span<float> cells = layout_.parts[index].of(result);
      check_values(tensors[index], row, part);
      if (part.type == Type::byte) {
        std::ranges::transform(values, bytes_in(cells),
                               [](float value) { return static_cast<std::uint8_t>(value); });
      } else {
        std::ranges::copy(values, cells.begin());
      }
    }
    std::ranges::fill(layout_[Role::action_mask].of(result), 1.0F);
    std::ranges::fill(layout_[Role::info].of(result), NAN);
  }

  void check_values(TensorRows& tensor, std::size_t row, const ObservationPart& part) const {
    const std::span<const float> values = tensor.row(row);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (part.type == Type::real && !std::isfinite(values[i]))
        refuse(tensor, row, values[i], "an observation must be finite");
      if (part.type == Type::byte && !is_whole_within(values[i], 0, 255))
        refuse(tensor, row, values[i], "the environment's pixels are whole numbers from 0 to 255");
      if (part.type == Type::choice &&
          !is_whole_within(values[i], part.low_at(i), part.high_at(i))) {
        refuse(tensor, row, values[i],
               fmt::format("the choices go from {} to {}", part.low_at(i), part.high_at(i)));
      }
    }
  }

  const Path& path_;
  const Spaces& spaces_;
  RowLayout layout_;
  TensorRows rewards_, terminals_, timeouts_;
  std::vector<TensorRows> parts_, next_parts_, actions_;
  std::vector<float> action_;
  std::vector<std::size_t> tensor_of_column_;  // Positions in `actions_`.
  std::optional<TensorRows> masks_, next_masks_;
};

}  // namespace

std::string recorded_policy(const Path& path) {
  const Value metadata = open_dataset(path).metadata;
  const Value* name = metadata.find(names::policy);
  return name != nullptr ? name->string() : "";
}

DatasetFile::DatasetFile(Path path, Spaces spaces)
    : path_(std::move(path)), spaces_(std::move(spaces)) {
  check_tensors();
}

void DatasetFile::check_tensors() {
  Tensors all = open_dataset(path_).tensors;
  has_next_ = std::ranges::any_of(spaces_.observation, [&](const ObservationPart& part) {
    return all.contains(names::next_observations(part));
  });
  for (const ObservationPart& part : spaces_.observation) {
    take(all, names::observations(part), part.shape);
    if (has_next_) take(all, names::next_observations(part), part.shape);
  }
  for (const auto& [name, width] : action_tensors(all, spaces_)) take(all, name, {width});
  for (const char* name : {names::rewards, names::terminals, names::timeouts}) take(all, name, {});
  if (spaces_.has_action_mask && all.contains(names::action_masks))
    take(all, names::action_masks, {spaces_.row_layout()[Role::action_mask].size});
  if (spaces_.has_action_mask && has_next_ && all.contains(names::next_action_masks))
    take(all, names::next_action_masks, {spaces_.row_layout()[Role::action_mask].size});
  ignored_ = names_in(all);
}

void DatasetFile::take(Tensors& all, const std::string& name, const Shape& row_shape) {
  const auto refuse = [&](const std::string& complaint) {
    throw Failure(fmt::format("{}: {}", path_.string(), complaint));
  };
  if (!all.contains(name)) {
    Names held = names_in(tensors_);
    std::ranges::copy(names_in(all), std::back_inserter(held));
    held.resize(std::min<std::size_t>(held.size(), 20));
    refuse(
        fmt::format("it has no tensor '{}'; it has {}", name, held.empty() ? "none" : join(held)));
  }
  const Shape& shape = all.at(name).shape;
  if (tensors_.empty() && !shape.empty()) rows_ = shape[0];
  // An action's parts lie side by side, so only their total counts.
  const Shape row = shape.empty() ? shape : Shape(shape.begin() + 1, shape.end());
  const bool fits = name.starts_with(names::actions)
                        ? element_count(row) == element_count(row_shape)
                        : squeezed(row) == squeezed(row_shape);
  if (shape.empty() || !fits) {
    refuse(
        fmt::format("'{}' has shape {}, but the environment needs a row of shape {} for each step",
                    name, shape, row_shape));
  }
  if (shape[0] != rows_) {
    refuse(fmt::format("'{}' has {} rows, but '{}' has {}", name, shape[0], tensors_.begin()->first,
                       rows_));
  }
  tensors_.insert(all.extract(name));
}

std::uint32_t DatasetFile::checksum(std::uint32_t so_far) const {
  for (const auto& [name, tensor] : tensors_)
    tensor.bytes.for_each_chunk([&](std::string_view chunk) { so_far = crc32c(chunk, so_far); });
  return so_far;
}

void DatasetFile::for_each_step(FunctionRef<void(const Transition&)> visit) const {
  if (rows_ == 0) return;
  RowDecoder decoder(path_, tensors_, spaces_, has_next_);
  const RowLayout layout = spaces_.row_layout();
  std::vector<float> observation(layout.width), following(layout.width), next(layout.width);
  decoder.observation(0, observation);
  bool starts = true;
  for (std::size_t row = 0; row < rows_; ++row) {
    const bool is_last = row + 1 == rows_;
    if (!is_last) decoder.observation(row + 1, following);
    Transition step{
        observation,       starts,   decoder.action(row, observation), decoder.reward(row),
        decoder.done(row), following};
    if (has_next_) decoder.next_observation(row, next);
    // A row whose successor does not follow from it, as in a shuffled file, is truncated.
    const bool is_cut =
        is_last || (has_next_ && std::memcmp(next.data(), following.data(),
                                             layout.parts_width * sizeof(float)) != 0);
    if (step.done == DoneType::none && is_cut) step.done = DoneType::truncated;
    starts = step.done != DoneType::none;
    if (starts) step.next_observation = has_next_ ? next : observation;
    if (has_next_ || step.done != DoneType::truncated) visit(step);
    std::swap(observation, following);
  }
}

}  // namespace rltrain
