// Imitation of the environment's teacher, with the loss -log π(the teacher's action). Teacher
// forcing applies it in episodes that the teacher plays, and student forcing in the policy's own.
#pragma once

#include "algo/extra_loss.hpp"

namespace rltrain {

/// A column of bytes that a source may declare: 1 where GeneratedImitation's weights apply.
inline constexpr const char* generated_column = "generated";

struct ImitationOptions {
  Schedule teacher_weight{0}, student_weight{0};

  void declare(Fields& fields);
  bool is_on() const { return !teacher_weight.is_zero() || !student_weight.is_zero(); }
  /// Throws KeyError if either weight is set, and the environment has no teacher.
  void require_teacher(const Spaces& spaces) const;
  /// Throws KeyError if `generated` weights a loss that is off for the task's own episodes.
  void check_weights(const GeneratedImitation& generated, const std::string& path) const;
  /// If `teacher_weight` is set, the teacher gets `count` environments. The policy gets `count`
  /// too, unless neither rewards nor student forcing would learn from them.
  EnvRoles env_roles(std::size_t count, bool learns_from_rewards) const;
  /// `actor`, but with the teacher acting in the teacher's environments.
  static std::unique_ptr<Actor> add_teacher(std::unique_ptr<Actor> actor,
                                            const ActorContext& context);
  /// Adds a loss for each weight that is set. This object must outlive the losses.
  void add_losses(const LearnerContext& context, std::size_t sequence_length,
                  ExtraLosses& losses) const;
};

}  // namespace rltrain
