#include "net/export/c_inputs.hpp"

#include "net/inputs.hpp"

namespace rltrain {
namespace {

using PartType = ObservationPart::Type;

const CFunction push{"push", R"(
/* The oldest frame is first. An episode starts with copies of its first one. */
static void push(const float* frame, long size, long frames, int has_started, float* stack) {
  for (long i = 0; i < frames * size; ++i)
    stack[i] = has_started && i < (frames - 1) * size ? stack[i + size] : frame[i % size];
})"};

const CFunction normalize{"normalize", R"(
static void normalize(const float* x, long count, const float* mean, const float* scale,
                      float limit, float* y) {
  for (long i = 0; i < count; ++i) y[i] = fminf(fmaxf((x[i] - mean[i]) * scale[i], -limit), limit);
})"};

const CFunction from_bytes{"from_bytes", R"(
static void from_bytes(const float* x, long count, float* y) {
  for (long i = 0; i < count; ++i) y[i] = x[i] * (1.0f / 255.0f);
})"};

const CFunction to_planes{"to_planes", R"(
/* From [frames][pixels][channels] to [frames][channels][pixels]. */
static void to_planes(const float* x, long frames, long pixels, long channels, float* y) {
  for (long frame = 0; frame < frames; ++frame) {
    for (long p = 0; p < pixels; ++p) {
      for (long c = 0; c < channels; ++c) y[(frame * channels + c) * pixels + p] = *x++;
    }
  }
})"};

const CFunction indices{"indices", R"(
/* Counts choices from 0. The bounds repeat, and a value beyond them is taken as the nearer one. */
static void indices(const float* x, long count, const float* low, const float* high, long bounds,
                    float* y) {
  for (long i = 0; i < count; ++i)
    y[i] = fminf(fmaxf(x[i], low[i % bounds]), high[i % bounds]) - low[i % bounds];
})"};

const CFunction one_hot{"one_hot",
                        R"(
static void one_hot(const float* x, long count, const float* low, const float* high, long bounds,
                    float* y) {
  for (long i = 0; i < count; ++i) {
    const long choices = (long)(high[i % bounds] - low[i % bounds]) + 1;
    float index;
    indices(x + i, 1, low + i % bounds, high + i % bounds, 1, &index);
    zero(choices, y);
    y[(long)index] = 1.0f;
    y += choices;
  }
})",
                        {&indices, &c_zero}};

}  // namespace

CInputs::CInputs(CWriter& writer, const ExportedPolicy& policy) : writer_(writer), policy_(policy) {
  for (const ObservationPart& part : policy.spaces.observation) {
    parts_.push_back(
        {parts_.empty() ? 0 : size(), part.is_privileged() ? 0 : part.size() / policy.frames});
  }
}

std::string CInputs::values_of(std::size_t index) const {
  return c_offset(policy_.frames > 1 ? "state->frames" : "observation",
                  parts_[index].offset * policy_.frames);
}

void CInputs::push_frame() {
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    if (parts_[index].size == 0) continue;
    writer_.call(push, c_offset("observation", parts_[index].offset), parts_[index].size,
                 policy_.frames, "state->has_started", values_of(index));
  }
  writer_.statement("state->has_started = 1;");
}

void CInputs::encode(const Layer& layer, const std::string& output) {
  const InputSpec& spec = layer.input_spec();
  if (spec.interleaved > 1) {
    const Range pixels = writer_.allocate(layer.width());
    encode_numbers(spec.parts[0], CWriter::pointer_to(pixels));
    writer_.call(to_planes, CWriter::pointer_to(pixels), layer.shape[0] / spec.interleaved,
                 layer.width() / layer.shape[0], spec.interleaved, output);
    return writer_.release(pixels);
  }
  std::size_t offset = 0;
  for (const std::size_t index : spec.parts) {
    const ObservationPart& part = policy_.spaces.observation[index];
    if (part.type == PartType::choice) {
      encode_choices(index, spec.form != InputSpec::Form::indices, c_offset(output, offset));
    } else {
      encode_numbers(index, c_offset(output, offset));
    }
    offset += feature_count(part);
  }
}

void CInputs::encode_choices(std::size_t index, bool is_one_hot, const std::string& output) {
  const ObservationPart& part = policy_.spaces.observation[index];
  const std::string low = writer_.floats(part.low, "the first choices of " + part.name);
  const std::string high = writer_.floats(part.high, "the last choices of " + part.name);
  writer_.call(is_one_hot ? one_hot : indices, values_of(index), part.size(), low, high,
               part.low.size(), output);
}

void CInputs::encode_numbers(std::size_t index, const std::string& output) {
  const ObservationPart& part = policy_.spaces.observation[index];
  const Preprocessor::Scaling& scaling = policy_.preprocessor.scaling();
  if (part.type == PartType::byte)
    return writer_.call(from_bytes, values_of(index), part.size(), output);
  if (scaling.means.empty()) return writer_.call(c_copy, values_of(index), part.size(), output);
  const Range cells = policy_.spaces.row_layout().parts[index];
  const std::string means = writer_.floats(cells.of(scaling.means), "the mean of " + part.name);
  const std::string scales = writer_.floats(cells.of(scaling.scales), "the scale of " + part.name);
  writer_.call(normalize, values_of(index), part.size(), means, scales, scaling.limit, output);
}

}  // namespace rltrain
