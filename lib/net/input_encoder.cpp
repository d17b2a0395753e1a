#include "net/input_encoder.hpp"

#include <algorithm>

#include "net/inputs.hpp"
#include "simd/kernels.hpp"

namespace rltrain {
namespace {

using Form = InputSpec::Form;
using Type = ObservationPart::Type;

/// Calls visit(offset, planes) for each frame of an image whose pixels have `interleaved` channels.
template <class Visit>
void for_each_frame(std::span<float> image, std::size_t pixels, std::size_t interleaved,
                    Visit visit) {
  if (interleaved == 1) return visit(0, Matrix{image.data(), 1, image.size()});
  for (std::size_t first = 0; first < image.size(); first += interleaved * pixels)
    visit(first, Matrix{&image[first], interleaved, pixels});
}

void draw_mask(const DropoutSpec& dropout, Random& random, std::span<float> mask) {
  const auto kept = static_cast<float>(1 / (1 - dropout.rate));
  for (float& factor : mask.first(mask.size() - dropout.spare))
    factor = random.uniform() < dropout.rate ? 0 : kept;
  std::ranges::fill(mask.last(dropout.spare), 1.0F);
}

}  // namespace

void write_environmental_mask(const DropoutSpec& dropout, std::uint64_t seed,
                              std::span<float> mask) {
  Random random(Seed(0) / (seed >> 32));
  draw_mask(dropout, random, mask);
}

void decode_image(const std::uint8_t* bytes, std::size_t pixels, std::size_t interleaved,
                  std::span<float> image) {
  for_each_frame(image, pixels, interleaved, [&](std::size_t first, Matrix planes) {
    simd::kernels().decode_pixels(bytes + first, planes);
  });
}

InputEncoder::InputEncoder(const Layer& layer, const Spaces& spaces, const RowLayout& layout)
    : name_(layer.name + "/" + std::to_string(static_cast<int>(layer.input_spec().form))),
      spec_(layer.input_spec()),
      width_(layer.width()),
      pixels_(spec_.form == Form::image ? width_ / layer.shape[0] : 0),
      last_axis_(layer.shape.empty() ? 1 : layer.shape.back()),
      noise_seed_(Seed(0) / layer.name) {
  for (const std::size_t index : spec_.parts) {
    const ObservationPart& part = spaces.observation[index];
    sources_.push_back(
        {part, layout.parts[index], spec_.form == Form::features ? feature_count(part) : width_});
  }
  is_passthrough_ = layout.reals == layout.width && sources_.size() == layout.parts.size() &&
                    spec_.interleaved == 1;
  if (spec_.form == Form::action && std::ranges::any_of(spaces.action, &ActionPart::is_discrete))
    action_parts_ = spaces.action;
}

ConstMatrix InputEncoder::encode(const NetworkInputs& inputs) {
  if (spec_.form == Form::action) return encode_actions(inputs.actions);
  if (spec_.bytes_at || (is_passthrough_ && inputs.observations.columns == width_))
    return inputs.observations;
  const Matrix values = values_.reshape(inputs.observations.rows, width_);
  if (spec_.form == Form::noise && inputs.seeds.empty()) std::ranges::fill(values.flat(), 1.0F);
  for (std::size_t row = 0; row < values.rows; ++row) {
    std::span<float> rest = values.row(row);
    if (spec_.form == Form::noise && !inputs.seeds.empty()) write_noise(inputs.seeds[row], rest);
    for (const Source& source : sources_) {
      write(source, source.columns.of(inputs.observations.row(row)), rest.first(source.width));
      rest = rest.subspan(source.width);
    }
  }
  return values;
}

const DeviceBuffer* InputEncoder::resident(const BatchOrigin& origin, Device& device) {
  if (origin.cache == nullptr || !spec_.reads_observations()) return nullptr;
  std::shared_ptr<DeviceBuffer>& buffer = (*origin.cache)[name_];
  if (buffer) return buffer.get();
  const std::size_t rows = origin.observations.rows;
  buffer = device.allocate(rows * width_, Content::observations);
  // Uploads in blocks of 16 MB, since pixels take four times the space as float32.
  const std::size_t block = std::max<std::size_t>((1 << 22) / width_, 1);
  for (std::size_t first = 0; first < rows; first += block) {
    const ConstMatrix part = origin.observations.slice(first, std::min(block, rows - first));
    buffer->upload(first * width_, encode({part}).flat());
  }
  return buffer.get();
}

ConstMatrix InputEncoder::encode_actions(ConstMatrix actions) {
  if (action_parts_.empty()) return actions;
  const Matrix values = values_.reshape(actions.rows, width_);
  std::ranges::fill(values.flat(), 0.0F);
  const float* from = actions.data;
  for (std::size_t row = 0; row < actions.rows; ++row) {
    float* to = values.row(row).data();
    for (const ActionPart& part : action_parts_) {
      if (part.is_discrete()) to[static_cast<std::size_t>(*from)] = 1;
      std::copy_n(from, part.low.size(), to);
      from += part.width();
      to += std::max(part.choices, part.width());
    }
  }
  return values;
}

void InputEncoder::write(const Source& source, std::span<const float> columns,
                         std::span<float> values) const {
  const ObservationPart& part = source.part;
  if (part.type == Type::byte)
    return decode_image(bytes_in(columns), pixels_, spec_.interleaved, values);
  if (part.type == Type::real && spec_.interleaved == 1) return copy_row(columns, values.data());
  if (part.type == Type::real) {
    return for_each_frame(
        values, pixels_, spec_.interleaved, [&](std::size_t first, Matrix planes) {
          simd::kernels().transpose({&columns[first], planes.columns, planes.rows}, planes);
        });
  }

  std::ranges::fill(values, 0.0F);
  for (std::size_t i = 0, first = 0; i < columns.size(); first += part.choices_at(i++)) {
    // An environment that has never been reset holds zeros, which may be outside the range.
    const float index = std::clamp(columns[i], part.low_at(i), part.high_at(i)) - part.low_at(i);
    if (spec_.form == Form::indices) {
      values[i] = index;
    } else {
      values[first + static_cast<std::size_t>(index)] = 1;
    }
  }
}

void InputEncoder::write_noise(std::uint64_t seed, std::span<float> factors) const {
  if (spec_.dropout.is_environmental) {
    write_environmental_mask(spec_.dropout, seed, factors.first(last_axis_));
    for (std::size_t first = last_axis_; first < factors.size(); first += last_axis_)
      std::copy_n(factors.data(), last_axis_, &factors[first]);
    return;
  }
  Random random(noise_seed_ / seed);
  for (std::size_t first = 0; first < factors.size(); first += last_axis_)
    draw_mask(spec_.dropout, random, factors.subspan(first, last_axis_));
}

}  // namespace rltrain
