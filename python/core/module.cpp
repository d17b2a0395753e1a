// rltrain._core: what the Python package needs of the core. _core.pyi documents each name.
#include <fmt/format.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <sys/prctl.h>

#include <csignal>
#include <mutex>

#include "base/os/installation.hpp"
#include "base/os/replace_file.hpp"
#include "base/text/json.hpp"
#include "bridge/messages.hpp"
#include "config/key_error.hpp"
#include "config/layers.hpp"
#include "config/toml_reader.hpp"
#include "config/toml_writer.hpp"
#include "env/native.hpp"
#include "rl/spaces/spaces_json.hpp"
#include "store/output_file.hpp"
#include "store/run_directory.hpp"
#include "store/safetensors.hpp"
#include "train/eval/best.hpp"
#include "train/eval/predictor.hpp"

namespace rltrain {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

using Array = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using Arrays = std::map<std::string, Array>;
using Rows = nb::ndarray<float, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

Matrix matrix_of(const Rows& rows, std::size_t columns) {
  check_equal(rows.shape(1), columns);
  return {rows.data(), rows.shape(0), columns};
}

Value value_of(nb::handle object, const std::string& key, std::size_t depth = 0) {
  constexpr std::size_t deepest = 64;
  if (depth > deepest) throw UsageError("the config is nested too deeply");
  if (nb::isinstance<nb::bool_>(object)) return nb::cast<bool>(object);
  if (std::int64_t number = 0; nb::try_cast(object, number, false)) return number;
  if (nb::isinstance<nb::float_>(object)) return nb::cast<double>(object);
  if (nb::isinstance<nb::str>(object)) return nb::cast<std::string>(object);
  if (nb::hasattr(object, "__fspath__")) return nb::cast<Path>(object).string();
  if (nb::hasattr(object, "tolist")) return value_of(object.attr("tolist")(), key, depth + 1);
  if (nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object)) {
    Value::Array items;
    for (const nb::handle item : object)
      items.push_back(value_of(item, join_key(key, std::to_string(items.size())), depth + 1));
    return items;
  }
  if (!nb::isinstance<nb::dict>(object)) {
    throw UsageError(
        fmt::format("'{}' is {}, which a TOML config cannot hold", key, nb::repr(object).c_str()));
  }
  Value table = Value::table();
  for (const auto [name, item] : nb::borrow<nb::dict>(object)) {
    const std::string item_key = nb::str(name).c_str();
    table.set(item_key, value_of(item, join_key(key, item_key), depth + 1));
  }
  return table;
}

Value config_of(const nb::dict& config) { return nest_keys(value_of(config, ""), false); }

Names assignments_of(const nb::dict& config) {
  Names assignments;
  const Value table = config_of(config);
  for (const auto& [key, value] : table.members())
    assignments.push_back((is_plain_name(key) ? key : to_inline_toml(key)) + "=" +
                          to_inline_toml(value));
  return assignments;
}

std::vector<Path> import_paths(const Names& files, const Names& assignments) {
  std::vector<Path> paths;
  for (const Value& layer : load_layers(files, assignments)) {
    if (const Value* setting = layer.find_path("env.path")) decode({*setting, "env.path"}, paths);
  }
  return paths;
}

/// The result borrows the arrays' memory.
Tensors tensors_of(const Arrays& arrays) {
  using enum ElementType;
  const std::array<std::pair<nb::dlpack::dtype, ElementType>, 5> types{
      {{nb::dtype<float>(), f32},
       {nb::dtype<double>(), f64},
       {nb::dtype<std::int64_t>(), i64},
       {nb::dtype<std::uint8_t>(), u8},
       {nb::dtype<bool>(), boolean}}};
  Tensors tensors;
  for (const auto& [name, array] : arrays) {
    const auto* type = std::ranges::find_if(
        types, [dtype = array.dtype()](const auto& known) { return known.first == dtype; });
    check(type != types.end(), "an array of a type that _core.pyi lists");
    tensors[name] = {type->second, Shape(array.shape_ptr(), array.shape_ptr() + array.ndim()),
                     ByteSource::borrow({static_cast<const char*>(array.data()), array.nbytes()})};
  }
  return tensors;
}

void write_dataset(const Path& path, const Arrays& arrays) {
  check_output_path("the dataset", path, {".safetensors"});
  write_outputs({{path, stream_safetensors(Value::table(), tensors_of(arrays))}});
}

void write_weights(const Path& path, const nb::dict& config, const std::string& spaces,
                   const Arrays& arrays, std::int64_t step) {
  check_checkpoint_path("out", path);
  const Checkpoint given{step,
                         to_toml(config_of(config)),
                         run_spaces_from_value(parse_json(spaces)),
                         tensors_of(arrays),
                         {}};
  require_finite(given);
  const Plan plan = plan_of(given, path, Value::table());
  write_output(path, encode_checkpoint(save_weights(plan, load_weights(plan, given), step)));
}

/// A Predictor that takes arrays. Calls release the GIL, and a mutex serialises them.
class ArrayPredictor {
 public:
  ArrayPredictor(const Path& path, const std::optional<std::string>& name,
                 const std::optional<std::string>& python) {
    Log log;
    path_ = checkpoint_at(path, log);
    const Checkpoint checkpoint = read_sound_checkpoint(path_);
    step_ = checkpoint.step;
    predictor_.emplace(checkpoint, path_, name, python);
    layout_ = predictor_->spaces().row_layout();
  }

  std::string describe() const {
    const PolicyPlan& policy = predictor_->policy();
    return to_json(Value::table({{"checkpoint", path_.string()},
                                 {"step", step_},
                                 {"checksum", predictor_->checksum()},
                                 {"config", predictor_->config().resolved},
                                 {"outside", outside_policy(predictor_->config())},
                                 {"name", policy.name},
                                 {"agents", encode(policy.agents)},
                                 {"spaces", to_value(predictor_->spaces())},
                                 {"was_masked", policy.spaces.has_action_mask},
                                 {"state_width", predictor_->state_width()}}));
  }

  nb::dict state_dict() const {
    nb::dict arrays;
    for (const auto& [name, tensor] : predictor_->state_dict()) {
      nb::bytearray bytes(nullptr, tensor.bytes.size());
      tensor.bytes.read(0, {static_cast<char*>(bytes.data()), bytes.size()});
      arrays[name.c_str()] = nb::make_tuple(bytes, element_size(tensor.type), tensor.shape);
    }
    return arrays;
  }

  void seed(std::uint64_t seed) {
    const std::scoped_lock lock(mutex_);
    predictor_->seed(Seed(seed));
  }

  void act(const std::vector<Array>& parts, const std::optional<Array>& mask, const Rows& states,
           const Rows& actions, bool is_greedy) {
    const nb::gil_scoped_release release;
    const std::scoped_lock lock(mutex_);
    predictor_->act(frames_of(parts, mask, actions.shape(0)), states_of(states),
                    is_greedy ? Mode::greedy : Mode::sample,
                    matrix_of(actions, predictor_->spaces().action_width()));
  }

  void probabilities(const std::vector<Array>& parts, const std::optional<Array>& mask,
                     const Rows& states, const Rows& result) {
    const nb::gil_scoped_release release;
    const std::scoped_lock lock(mutex_);
    predictor_->probabilities(frames_of(parts, mask, result.shape(0)), states_of(states),
                              matrix_of(result, layout_[Role::action_mask].size));
  }

  void values(const std::vector<Array>& parts, const std::optional<Array>& mask, const Rows& states,
              const Rows& result) {
    const nb::gil_scoped_release release;
    const std::scoped_lock lock(mutex_);
    predictor_->values(frames_of(parts, mask, result.shape(0)), states_of(states),
                       matrix_of(result, 1).flat());
  }

 private:
  Matrix states_of(const Rows& states) const {
    return matrix_of(states, predictor_->state_width());
  }

  static void scatter(const Array& array, std::size_t row_bytes, Range columns, Matrix rows) {
    check_equal(array.nbytes(), rows.rows * row_bytes);
    const auto* bytes = static_cast<const std::uint8_t*>(array.data());
    for (std::size_t row = 0; row < rows.rows; ++row)
      std::copy_n(bytes + row * row_bytes, row_bytes, bytes_in(columns.of(rows.row(row))));
  }

  ConstMatrix frames_of(const std::vector<Array>& parts, const std::optional<Array>& mask,
                        std::size_t rows) {
    check_equal(parts.size(), layout_.parts.size());
    const Matrix frames = frames_.reshape(rows, layout_.width);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const ObservationPart& part = predictor_->spaces().observation[i];
      const std::size_t element = part.type == ObservationPart::Type::byte ? 1 : sizeof(float);
      scatter(parts[i], part.size() * element, layout_.parts[i], frames);
    }
    if (mask)
      scatter(*mask, layout_[Role::action_mask].size * sizeof(float), layout_[Role::action_mask],
              frames);
    for (std::size_t row = 0; !mask && row < rows; ++row)
      std::ranges::fill(layout_[Role::action_mask].of(frames.row(row)), 1.0F);
    return frames;
  }

  Path path_;
  std::int64_t step_;
  std::optional<Predictor> predictor_;
  RowLayout layout_;
  std::mutex mutex_;
  MatrixBuffer frames_;
};

}  // namespace
}  // namespace rltrain

NB_MODULE(_core, module) {
  using namespace rltrain;
  const nb::exception<UsageError> usage_error(module, "UsageError", PyExc_ValueError);
  const nb::exception<Failure> failure(module, "Failure", PyExc_RuntimeError);
  module.attr("version") = RLTRAIN_VERSION;

  const auto mask = "mask"_a.none();
  nb::class_<ArrayPredictor>(module, "Predictor")
      .def(nb::init<const Path&, const std::optional<std::string>&,
                    const std::optional<std::string>&>(),
           "path"_a, "name"_a.none(), "python"_a.none(), nb::call_guard<nb::gil_scoped_release>())
      .def("describe", &ArrayPredictor::describe)
      .def("state_dict", &ArrayPredictor::state_dict)
      .def("seed", &ArrayPredictor::seed, nb::call_guard<nb::gil_scoped_release>())
      .def("act", &ArrayPredictor::act, "parts"_a, mask, "states"_a.noconvert(),
           "actions"_a.noconvert(), "is_greedy"_a)
      .def("probabilities", &ArrayPredictor::probabilities, "parts"_a, mask, "states"_a.noconvert(),
           "result"_a.noconvert())
      .def("values", &ArrayPredictor::values, "parts"_a, mask, "states"_a.noconvert(),
           "result"_a.noconvert());

  module.def("set_executable_path", set_executable_path);
  module.def("to_assignments", assignments_of);
  module.def("to_toml", [](const nb::dict& config) { return to_toml(config_of(config)); });
  module.def("is_native", [](const std::string& id) {
    return std::ranges::count(native_tasks(), id, &NativeTask::id) > 0;
  });
  module.def("saved_env_id",
             [](const Path& config) { return read_toml_file(config).at("env").at("id").string(); });
  module.def("import_paths", import_paths);
  module.def("holds_run", [](const Path& path) { return RunDirectory(path).holds_run(); });
  module.def("make_run_directory",
             [](const std::string& stem) { return RunDirectory::make_new("runs", stem).path(); });
  module.def("make_memory_file", make_memory_file);
  module.def("stop_with_parent", [] { ::prctl(PR_SET_PDEATHSIG, SIGTERM); });
  module.def("check_output_path", [](const std::string& name, const Path& path) {
    check_output_path(name, path, {path.extension()});
  });
  module.def("write_text",
             [](const Path& path, const std::string& text) { write_output(path, text); });
  module.def("write_dataset", write_dataset);
  module.def("write_weights", write_weights);
}
