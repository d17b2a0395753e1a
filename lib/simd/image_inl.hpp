// What a convolution needs besides matrix products. Part of kernels.cpp.

namespace rltrain::simd::HWY_NAMESPACE {

inline void scatter_add(ConstMatrix rows, const std::int32_t* offsets, float* to) {
  for (std::size_t row = 0; row < rows.rows; ++row)
    add_scaled(1, rows.row(row).data(), {to + offsets[row], rows.columns});
}

inline void decode_pixels(const std::uint8_t* bytes, Matrix planes) {
  constexpr float scale = 1.0F / 255;
  const hn::Rebind<std::uint8_t, decltype(tag)> byte_tag;
  const hn::RebindToSigned<decltype(tag)> integer_tag;
  const std::size_t channels = planes.rows;
  const bool has_vector_load = channels == 1 || channels == 3 || channels == 4;
  std::size_t pixel = 0;
  for (; has_vector_load && pixel + lanes <= planes.columns; pixel += lanes) {
    const auto store = [&](auto... loaded) HWY_ATTR {
      std::size_t channel = 0;
      (Whole{}.store(splat(scale) * hn::ConvertTo(tag, hn::PromoteTo(integer_tag, loaded)),
                     &planes.row(channel++)[pixel]),
       ...);
    };
    const std::uint8_t* const from = bytes + pixel * channels;
    hn::Vec<decltype(byte_tag)> a, b, c, d;
    if (channels == 1) {
      store(hn::LoadU(byte_tag, from));
    } else if (channels == 3) {
      hn::LoadInterleaved3(byte_tag, from, a, b, c);
      store(a, b, c);
    } else {
      hn::LoadInterleaved4(byte_tag, from, a, b, c, d);
      store(a, b, c, d);
    }
  }
  for (std::size_t channel = 0; channel < channels; ++channel) {
    for (std::size_t rest = pixel; rest < planes.columns; ++rest)
      planes.row(channel)[rest] = scale * static_cast<float>(bytes[rest * channels + channel]);
  }
}

}  // namespace rltrain::simd::HWY_NAMESPACE
