#include "train/run/same_ranks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/difference.hpp"
#include "config/toml_writer.hpp"
#include "simd/kernels.hpp"

namespace rltrain {
namespace {

struct Dissent {
  std::size_t rank;
  std::string text;
};

/// On the root, the first rank whose text differs from the root's. None on other ranks.
std::optional<Dissent> compare_ranks(const std::string& text, Communicator& communicator) {
  Heartbeat heartbeat;
  const std::vector<std::string> all = communicator.gather(text, heartbeat);
  for (std::size_t rank = 1; rank < all.size(); ++rank) {
    if (all[rank] != text) return Dissent{rank, all[rank]};
  }
  return std::nullopt;
}

}  // namespace

void require_same_build(const RunContext& context) {
  if (context.communicator.size() == 1) return;
  const std::string build =
      fmt::format("rltrain {} ({})", context.provenance.at("version").string(),
                  context.provenance.at("commit").string());
  if (const auto other = compare_ranks(build, context.communicator)) {
    throw UsageError(fmt::format(
        "rank {} runs {}, but rank 0 runs {}; install the same build on every machine", other->rank,
        other->text.starts_with("rltrain ") ? other->text : "an older build", build));
  }
  const std::string target = simd::kernels().target;
  if (const auto other = compare_ranks(target, context.communicator)) {
    context.log.warn(fmt::format(
        "rank {} computes with {} and rank 0 with {}, so their parameters may differ in the last "
        "bits, and a resume is not exact; set RLTRAIN_VECTOR_TARGET to one that all have",
        other->rank, other->text, target));
  }
}

void require_same_config(const Config& config, Communicator& communicator) {
  if (const auto other = compare_ranks(to_toml(config.resolved), communicator)) {
    throw UsageError(
        fmt::format("rank {} has a different config from rank 0: they differ in {}", other->rank,
                    join(describe_changes(saved_layer(other->text, ""), config.resolved))));
  }
}

}  // namespace rltrain
