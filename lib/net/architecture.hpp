// A network's whole description: what a learning rule asks for, met with what the config says.
#pragma once

#include <memory>

#include "base/random.hpp"
#include "base/spaces.hpp"
#include "net/graph_builder.hpp"
#include "net/network.hpp"

namespace rltrain {

/// A learned vector that belongs to no layer, such as a policy's log standard deviation.
struct FreeParameter {
  std::string name;
  std::size_t size;
  float initial;
};

/// A parameter group: all that these heads need and no earlier group has.
struct GroupRequest {
  std::string name;
  Names heads;
  std::vector<FreeParameter> free{};
};

struct NetworkRequest {
  std::vector<Head> heads;
  std::vector<GroupRequest> groups;
  /// The heads that choosing an action needs.
  Names acting;
};

class Architecture {
 public:
  /// Allocates no parameters and loads no back end. Throws KeyError.
  Architecture(const NetworkOptions& options, const Spaces& spaces, NetworkRequest request);

  const Graph& graph() const { return graph_; }
  const ParameterLayout& layout() const { return layout_; }
  const NetworkRequest& request() const { return request_; }
  /// Layers in the config that no head needs. They are not in the graph.
  const Names& unused_layers() const { return unused_layers_; }

  /// Never `automatic`.
  Backend backend() const { return backend_; }
  const std::string& backend_name() const;
  const std::string& backend_reason() const { return backend_reason_; }

  /// Orthogonal weights and zero biases. A layer's values depend only on the seed and its own name
  /// and shape.
  Floats initial_parameters(Seed seed) const;
  std::unique_ptr<Network> make_network(const Names& heads) const;

 private:
  void lay_out();
  void choose_backend(Backend wanted);

  Spaces spaces_;
  NetworkRequest request_;
  Graph graph_;
  ParameterLayout layout_;
  Names unused_layers_;
  Backend backend_ = Backend::fused;
  std::string backend_reason_;
};

}  // namespace rltrain
