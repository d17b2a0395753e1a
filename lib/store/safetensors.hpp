// The safetensors format: the length of a JSON header, the header, then the tensors' bytes. It is
// only data, and every framework reads it.
//
// The format has no checksum, so the metadata starts with one: the CRC-32C of the whole file with
// the checksum's own eight digits as zeros.
#pragma once

#include <string>
#include <string_view>

#include "base/archive.hpp"
#include "base/os/file.hpp"
#include "base/value.hpp"

namespace rltrain {

struct TensorFile {
  Value metadata = Value::table();  // Strings only.
  Tensors tensors;
};

std::string encode_safetensors(const Value& metadata, const Tensors& tensors);
/// Like `encode_safetensors`, but reads the tensors on demand. It also reads them once now, for the
/// checksum.
ByteSource stream_safetensors(const Value& metadata, const Tensors& tensors);
/// Like `encode_safetensors`, but writes into an empty file in one pass.
void write_safetensors(File& file, const Value& metadata, const Tensors& tensors);

/// Throws Failure, saying what is wrong, unless `bytes` are exactly what `encode_safetensors`
/// wrote. The tensors are slices of `bytes`, not copies.
TensorFile decode_safetensors(const ByteSource& bytes);

/// Encode and decode without the checksum, for bytes that never reach a disk. Neither function
/// reads a tensor's data.
ByteSource lay_out_safetensors(const Value& metadata, const Tensors& tensors);
TensorFile parse_safetensors(const ByteSource& bytes);

/// Whether a file that begins with `start` was written by `encode_safetensors`.
bool is_safetensors(std::string_view start);

/// Fills in the checksum. Does nothing unless `is_safetensors(file)`.
void write_checksum(std::string& file);

}  // namespace rltrain
