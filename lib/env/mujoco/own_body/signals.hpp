#pragma once

#include "base/random.hpp"
#include "env/mujoco/floating_base.hpp"
#include "env/mujoco/own_body/options.hpp"
#include "env/mujoco/own_body/selection.hpp"

namespace rltrain {

/// The arrays that rltrain adds to MuJoCo's own: the floating base's motion, the commands, the
/// feet, and the gait that they are asked to keep.
class Signals {
 public:
  /// Offers them all to `catalog`. Throws KeyError.
  Signals(const OwnBodyOptions& options, const ModelInfo& model, Catalog& catalog);

  /// Computes all but the commands, `seconds` into an episode.
  void update(const Simulation& body, double seconds);
  /// Draws the commands that are due after `elapsed` steps.
  void draw_commands(std::uint64_t elapsed, Random& random);

  void save(std::string& state) const;
  void load(std::string_view& state);

 private:
  void offer_base(Catalog& catalog);
  void offer_feet(const ModelInfo& model, Catalog& catalog);
  void offer_gait(Catalog& catalog);
  void update_feet(const Simulation& body);
  void update_gait(const GaitOptions& gait, double seconds);

  const OwnBodyOptions& options_;
  std::optional<FloatingBase> base_;
  BaseMotion motion_{};
  std::vector<std::vector<double>> commands_;
  std::vector<std::vector<std::size_t>> foot_geoms_;
  Names foot_names_, clock_labels_;
  /// The arrays feet.contact and feet.height, and what the gait wants them to be.
  std::vector<double> contacts_, heights_, wanted_contacts_, wanted_heights_;
  std::array<double, 2> clock_{};
};

}  // namespace rltrain
