// A network's graph, parameter layout and back end, from the config and the algorithm's request.
#pragma once

#include <memory>

#include "base/random.hpp"
#include "net/graph_builder.hpp"
#include "net/network.hpp"

namespace rltrain {

class Architecture {
 public:
  /// Allocates no parameters and loads no back end. `modules` are the torch layers' interfaces, as
  /// far as they are known. Throws KeyError.
  Architecture(const NetworkOptions& options, Spaces spaces, NetworkRequest request,
               Value modules = Value::table());

  const Graph& graph() const { return graph_; }
  /// The layers that the greedy action needs.
  Graph greedy_subgraph() const { return graph_.subgraph({request_.acting.front()}); }
  const ParameterLayout& layout() const { return layout_; }
  const NetworkRequest& request() const { return request_; }
  /// Layers in the config that no head needs. They are not in the graph.
  const Names& unused_layers() const { return unused_layers_; }

  /// Whether the observation has privileged parts, and no layer reads any.
  bool ignores_privileged_parts() const;

  /// The interfaces of the torch layers: see PythonContext.
  const Value& modules() const { return modules_; }

  /// Never `automatic`.
  Backend backend() const { return backend_; }
  const std::string& backend_name() const;
  const std::string& backend_reason() const { return backend_reason_; }
  /// Throws KeyError unless this build and this machine have the back end and the device.
  void require_backend() const;
  /// Where the parameters, their gradients and their moments live. It loads the back end.
  Placement placement() const;
  FlatBuffer make_gradient() const { return {layout_.size(), placement(), Content::gradients}; }
  /// The maximum number of samples (sequences, if recurrent) in one forward and backward pass.
  std::size_t chunk() const { return chunk_; }
  /// The number of chunks that a batch is split into. An empty batch is one chunk.
  std::size_t chunks_in(std::size_t batch) const {
    return batch == 0 ? 1 : (batch - 1) / chunk_ + 1;
  }

  /// A layer's values depend only on the seed and its own name and shape.
  Floats initial_parameters(Seed seed) const;
  /// A network that computes only these heads, in this order.
  std::unique_ptr<Network> make_network(const Names& heads) const;

 private:
  void lay_out_parameters_and_state();
  void choose_backend(const NetworkOptions& options);

  Spaces spaces_;
  NetworkRequest request_;
  std::string device_;
  Value modules_ = Value::table();
  Graph graph_;
  ParameterLayout layout_;
  Names unused_layers_;
  Backend backend_ = Backend::fused;
  std::string backend_reason_;
  std::size_t chunk_ = 0;
};

}  // namespace rltrain
