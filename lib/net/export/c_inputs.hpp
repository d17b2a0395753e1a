#pragma once

#include "net/export/c_writer.hpp"
#include "net/export/policy.hpp"

namespace rltrain {

/// Writes the C code that stacks frames and encodes input layers, as Preprocessor and InputEncoder
/// do. The array `observation` holds one frame's parts, concatenated as floats.
class CInputs {
 public:
  CInputs(CWriter& writer, const ExportedPolicy& policy);

  /// Where each part lies in `observation`. A privileged part takes no room.
  const std::vector<Range>& parts() const { return parts_; }
  std::size_t size() const { return parts_.back().end(); }

  /// Adds the observation to `state->frames`.
  void push_frame();
  void encode(const Layer& layer, const std::string& output);

 private:
  std::string values_of(std::size_t index) const;
  void encode_choices(std::size_t index, bool is_one_hot, const std::string& output);
  void encode_numbers(std::size_t index, const std::string& output);

  CWriter& writer_;
  const ExportedPolicy& policy_;
  std::vector<Range> parts_;
};

}  // namespace rltrain
