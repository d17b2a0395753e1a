#include <algorithm>
#include <limits>
#include <utility>

#include "base/error.hpp"
#include "env/plugin/plugin.hpp"

namespace rltrain {
namespace {

static_assert(static_cast<int>(DoneType::terminated) == RLTRAIN_TERMINATED &&
              static_cast<int>(DoneType::truncated) == RLTRAIN_TRUNCATED);

class OneInstance final : public Environment {
 public:
  OneInstance(const rltrain_batch& api, const PluginRequest& request)
      : api_(api), constants_(request.constants), instance_(nullptr, api.destroy) {
    if (api.set == nullptr) require_no_constants(request);
    void* instance = nullptr;
    rltrain_spaces declared{};
    require_created(
        api.create(request.id.c_str(), request.options, request.num_envs, &instance, &declared),
        request);
    instance_.reset(instance);
    agents_ = read_declared_agents(declared);
    layout_ = spaces().row_layout();
    for (const VariedConstant& constant : constants_) {
      for (const double end : {constant.range.from, constant.range.last()}) set(0, constant, end);
    }
  }

  void set_constants(std::size_t env_index, std::span<const double> values) override {
    for (std::size_t i = 0; i < values.size(); ++i) set(env_index, constants_[i], values[i]);
  }

  void reset(std::size_t env_index, Seed seed, const BatchStep& step) override {
    std::ranges::fill(step.seats(env_index).of(step.has_turn), 1);
    const Matrix rows = step.observations.slice(step.seats(env_index));
    for (std::size_t agent = 0; agent < rows.rows; ++agent) fill_defaults(rows.row(agent));
    const rltrain_rows first =
        rows_at(rows.data, rows.rows > 1 ? layout_.width * sizeof(float) : 0, next_parts_);
    require_success(api_.reset(instance_.get(), env_index, Random(seed).bits(), &first));
  }

  void step(const BatchStep& step) override {
    // A plug-in's step may be as cheap as these loops, so they are skipped where possible.
    const auto clear = [&](Range seats) {
      std::ranges::fill(seats.of(step.rewards), 0);
      std::ranges::fill(seats.of(step.dones), DoneType::none);
    };
    if (std::ranges::min(step.active) != 0) {
      clear({0, step.dones.size()});
    } else {
      step.for_each_seat([&](std::size_t seat, std::size_t) { clear({seat, 1}); });
    }
    if (layout_.parts_width < layout_.width) {
      step.for_each_seat([&](std::size_t seat, std::size_t) {
        fill_defaults(step.observations.row(seat));
        fill_defaults(step.final_observations.row(seat));
      });
    }
    const std::size_t stride = layout_.width * sizeof(float);
    const rltrain_batch_step arrays{step.active.data(),
                                    step.actions.data,
                                    step.rewards.data(),
                                    reinterpret_cast<std::uint8_t*>(step.dones.data()),
                                    rows_at(step.observations.data, stride, next_parts_),
                                    rows_at(step.final_observations.data, stride, final_parts_)};
    require_success(api_.step(instance_.get(), &arrays));
    if (std::ranges::max(step.dones) > DoneType::truncated)
      throw Failure("its `dones` must be 0, RLTRAIN_TERMINATED or RLTRAIN_TRUNCATED");
    for (std::size_t i = 0; step.agent_count > 1 && i < step.active.size(); ++i) {
      if (step.active[i] == 0) continue;
      const auto going_on = std::ranges::count(step.seats(i).of(step.dones), DoneType::none);
      if (going_on != 0 && std::cmp_less(going_on, step.agent_count))
        throw Failure("in an rltrain_batch, all agents of a copy must end together");
      step.endings[i] = going_on == 0 ? 1 : 0;
    }
  }

  Value metrics(std::size_t env_index) override {
    if (api_.metric == nullptr) return Value::table();
    return read_metrics([&](std::size_t index, double* value) {
      return api_.metric(instance_.get(), env_index, index, value);
    });
  }

  bool can_save() const override { return api_.save != nullptr && api_.load != nullptr; }

  std::string save(std::size_t env_index) const override {
    return read_state([&](void* state, std::size_t capacity) {
      return api_.save(instance_.get(), env_index, state, capacity);
    });
  }

  void load(std::size_t env_index, std::string_view state) override {
    const std::string aligned(state);
    require_success(api_.load(instance_.get(), env_index, aligned.data(), aligned.size()));
  }

 private:
  void set(std::size_t env_index, const VariedConstant& constant, double value) {
    require_set(api_.set(instance_.get(), env_index, constant.name.c_str(), value), constant,
                value);
  }

  /// Allows every choice, and makes a teacher's action that is never written an error.
  void fill_defaults(std::span<float> row) const {
    std::ranges::fill(layout_[Role::action_mask].of(row), 1.0F);
    std::ranges::fill(layout_[Role::teacher].of(row), std::numeric_limits<float>::quiet_NaN());
  }

  rltrain_rows rows_at(float* first, std::size_t stride, std::vector<void*>& parts) const {
    parts.clear();
    for (const Range& part : layout_.parts) parts.push_back(first + part.offset);
    const auto start_of = [&](Role role) {
      return layout_[role].size > 0 ? first + layout_[role].offset : nullptr;
    };
    return {stride, parts.data(), start_of(Role::action_mask), start_of(Role::teacher)};
  }

  const rltrain_batch& api_;
  VariedConstants constants_;
  std::unique_ptr<void, void (*)(void*)> instance_;
  RowLayout layout_;
  std::vector<void*> next_parts_, final_parts_;
};

}  // namespace

std::unique_ptr<Environment> batch_in_one_instance(const rltrain_batch& api,
                                                   const PluginRequest& request) {
  return std::make_unique<OneInstance>(api, request);
}

}  // namespace rltrain
