#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <string_view>
#include <vector>

#include "env/mujoco/module/mujoco.hpp"

namespace rltrain {

/// A model whose parameters can change without touching the original. Unlike mj_copyModel's copy,
/// it shares the meshes and textures, which are most of a robot's bytes.
class ModelCopy {
 public:
  explicit ModelCopy(const mjModel& original) : model_(original) {
// MJ_M marks a number of columns that is a member of the model.
#undef MJ_M
#define MJ_M(size) original.size
#define X(type, name, rows, columns) \
  duplicate(#name, model_.name, static_cast<std::size_t>(original.rows) * (columns));
    MJMODEL_POINTERS
#undef X
  }

  mjModel& model() { return model_; }

 private:
  template <class T>
  void duplicate(std::string_view name, T*& values, std::size_t count) {
    constexpr std::array assets{"mesh_", "tex_", "skin_", "hfield_", "bvh_", "oct_"};
    const auto is_prefix = [name](const char* prefix) { return name.starts_with(prefix); };
    if (count == 0 || std::ranges::any_of(assets, is_prefix)) return;
    const std::shared_ptr<T[]> copy = std::make_shared<T[]>(count);
    std::copy_n(values, count, copy.get());
    values = copy.get();
    arrays_.push_back(copy);
  }

  mjModel model_;
  std::vector<std::shared_ptr<void>> arrays_;
};

}  // namespace rltrain
