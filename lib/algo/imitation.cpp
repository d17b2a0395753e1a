#include "algo/imitation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/key_error.hpp"
#include "simd/kernels.hpp"

namespace rltrain {
namespace {

class ImitationLoss {
 public:
  ImitationLoss(const Schedule& weight, const std::optional<Schedule>& generated_weight,
                const LearnerContext& context)
      : weight_(weight),
        generated_weight_(generated_weight.value_or(weight)),
        sync_(context.sync),
        spaces_(context.spaces),
        action_scale_(context.action_scale),
        teacher_(spaces_.row_layout()[Role::teacher]) {}

  /// Adds the gradient of `scale` × Σ weight × loss over the rows. Returns the unweighted mean
  /// loss.
  double add_grads(const PolicyBatch& batch, double scale) {
    const ConstMatrix observations = batch.minibatch.inputs().observations;
    const Matrix labels = labels_.reshape(observations.rows, teacher_.size);
    const std::span<const std::uint8_t> is_generated =
        batch.minibatch.samples().columns.find<std::uint8_t>(generated_column);
    const auto usual = static_cast<float>(-scale * weight_.at(sync_.progress()));
    const auto generated = static_cast<float>(-scale * generated_weight_.at(sync_.progress()));
    log_probability_grads_.resize(labels.rows);
    double loss = 0;
    for (std::size_t row = 0; row < labels.rows; ++row) {
      const bool is_usual =
          is_generated.empty() || is_generated[batch.minibatch.sample_at(row)] == 0;
      log_probability_grads_[row] = is_usual ? usual : generated;
      action_scale_.to_policy(spaces_, teacher_.of(observations.row(row)), labels.row(row));
      loss -= batch.policy.log_probability(row, labels.row(row)) / static_cast<double>(labels.rows);
    }

    log_std_grads_.resize(batch.log_std_grads.size());
    const Matrix output_grads = output_grads_.reshape(labels.rows, batch.output_grads.columns);
    batch.policy.backward(labels, {log_probability_grads_, 0}, output_grads, log_std_grads_);
    simd::kernels().add_scaled(1, output_grads.data, batch.output_grads.flat());
    simd::kernels().add_scaled(1, log_std_grads_.data(), batch.log_std_grads);
    return loss;
  }

 private:
  Schedule weight_, generated_weight_;
  Sync& sync_;
  const Spaces& spaces_;
  ActionScale action_scale_;
  Range teacher_;
  MatrixBuffer labels_, output_grads_;
  std::vector<float> log_probability_grads_, log_std_grads_;
};

class StudentForcing final : public ExtraLoss {
 public:
  StudentForcing(const Schedule& weight, const LearnerContext& context)
      : metric_(context.recorder.declare("student_loss")),
        losses_(context.threads, weight, context.generated.student_weight, context) {}

  void add_output_grads(const Chunk& chunk, const PolicyBatch& batch, double scale) override {
    const double loss = losses_[chunk.thread].add_grads(batch, scale);
    chunk.recorder.record(metric_, loss, static_cast<double>(batch.minibatch.size()));
  }

 private:
  Recorder::Metric metric_;
  PerThread<ImitationLoss> losses_;
};

class TeacherForcing final : public ExtraLoss {
 public:
  TeacherForcing(const Schedule& weight, const LearnerContext& context, std::size_t sequence_length)
      : sync_(context.sync),
        metric_(context.recorder.declare("teacher_loss")),
        sequences_(context, context.roles.teacher(), sequence_length),
        log_std_(log_std_range(context.architecture.layout())),
        workspaces_(context.threads, weight, context) {}

  SequenceBuilder* sequences() override { return &sequences_; }

  void add_gradient(const Chunk& chunk, const Minibatch& batch, double scale) override {
    Workspace& workspace = workspaces_[chunk.thread];
    const ParameterView parameters = sync_.parameters();
    const NetworkInputs& inputs = batch.inputs();
    workspace.policy.assign(workspace.network->forward(parameters, inputs.in_training())[0],
                            log_std_.of(parameters.values), inputs.observations);

    const Matrix output_grads =
        workspace.output_grads.reshape(batch.size(), workspace.policy.output_width());
    std::ranges::fill(output_grads.flat(), 0.0F);
    const double loss = workspace.loss.add_grads(
        {workspace.policy, batch, output_grads, log_std_.of(chunk.gradient.host)}, scale);
    require_finite_loss(loss);

    workspace.network->backward(std::array<ConstMatrix, 1>{output_grads},
                                {.parameters = &workspace.gradient});
    chunk.gradient.add_scaled(1, workspace.gradient, workspace.gradient.all());
    chunk.recorder.record(metric_, loss, static_cast<double>(batch.size()));
  }

  void persist(const Archive& archive) override { sequences_.persist(archive.within("teacher")); }

 private:
  struct Workspace {
    Workspace(const Schedule& weight, const LearnerContext& context)
        : network(context.architecture.make_network({"policy"})),
          policy(context.spaces),
          loss(weight, context.generated.teacher_weight, context),
          gradient(context.architecture.make_gradient()) {}

    std::unique_ptr<Network> network;
    Policy policy;
    ImitationLoss loss;
    MatrixBuffer output_grads;
    FlatBuffer gradient;
  };

  Sync& sync_;
  Recorder::Metric metric_;
  SequenceBuilder sequences_;
  Range log_std_;
  PerThread<Workspace> workspaces_;
};

class WithTeacher final : public Actor {
 public:
  WithTeacher(std::unique_ptr<Actor> policy, const ActorContext& context)
      : policy_(std::move(policy)),
        spaces_(context.spaces),
        action_scale_(context.action_scale),
        envs_(context.roles.teacher()),
        teacher_(spaces_.row_layout()[Role::teacher]) {}

  void act(const ParameterView& parameters, const ActionBatch& batch) override {
    policy_->act(parameters, batch);
    for (std::size_t row = envs_.offset; row < envs_.end(); ++row)
      action_scale_.to_policy(spaces_, teacher_.of(batch.observations.row(row)),
                              batch.actions.row(row));
  }

  void persist(const Archive& archive) override { policy_->persist(archive); }

 private:
  std::unique_ptr<Actor> policy_;
  const Spaces& spaces_;
  ActionScale action_scale_;
  Range envs_, teacher_;
};

}  // namespace

void ImitationOptions::declare(Fields& fields) {
  fields
      .add("teacher_weight", teacher_weight,
           "Weight of imitating the teacher in episodes that the teacher plays")
      .at_least(0);
  fields
      .add("student_weight", student_weight,
           "Weight of imitating the teacher in the policy's own episodes")
      .at_least(0);
}

void ImitationOptions::require_teacher(const Spaces& spaces) const {
  if (spaces.has_teacher || !is_on()) return;
  const char* key =
      teacher_weight.is_zero() ? "algorithm.student_weight" : "algorithm.teacher_weight";
  throw KeyError(key, fmt::format("'{}' needs a teacher, and this environment has none", key),
                 "in Python, give info[\"teacher_action\"]; in a plug-in, set has_teacher");
}

void ImitationOptions::check_weights(const GeneratedImitation& generated,
                                     const std::string& path) const {
  const auto check = [&](const char* name, const Schedule& weight,
                         std::optional<Schedule> generated_weight) {
    if (!weight.is_zero() || !generated_weight || generated_weight->is_zero()) return;
    const std::string key = join_key(path, name);
    throw KeyError(key,
                   fmt::format("'{}' weights a loss that 'algorithm.{}' = 0 turns off", key, name),
                   "give both a weight, or neither");
  };
  check("teacher_weight", teacher_weight, generated.teacher_weight);
  check("student_weight", student_weight, generated.student_weight);
}

EnvRoles ImitationOptions::env_roles(std::size_t count, bool learns_from_rewards) const {
  return {learns_from_rewards || !student_weight.is_zero() ? count : 0,
          teacher_weight.is_zero() ? 0 : count};
}

std::unique_ptr<Actor> ImitationOptions::add_teacher(std::unique_ptr<Actor> actor,
                                                     const ActorContext& context) {
  if (context.roles.teacher().size == 0) return actor;
  return std::make_unique<WithTeacher>(std::move(actor), context);
}

void ImitationOptions::add_losses(const LearnerContext& context, std::size_t sequence_length,
                                  ExtraLosses& losses) const {
  if (!student_weight.is_zero())
    losses.push_back(std::make_unique<StudentForcing>(student_weight, context));
  if (!teacher_weight.is_zero())
    losses.push_back(std::make_unique<TeacherForcing>(teacher_weight, context, sequence_length));
}

}  // namespace rltrain
