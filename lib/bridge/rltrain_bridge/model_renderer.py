"""An environment that only draws a MuJoCo model, for videos of Mujoco-v0."""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np

# MuJoCo draws the geoms of groups 0, 1 and 2.
DRAWN_GROUPS = 3
# Without a GPU, a larger one takes most of a frame's time.
LARGEST_SHADOW_MAP = 2048


def reveal_hidden_bodies(model: Any) -> None:
    """A body with nothing to draw, such as one with only collision geoms, shows those."""
    is_drawn = (model.geom_group < DRAWN_GROUPS) & (model.geom_rgba[:, 3] > 0)
    is_hidden = ~np.isin(model.geom_bodyid, model.geom_bodyid[is_drawn])
    model.geom_group[is_hidden] = 0
    model.geom_rgba[is_hidden & (model.geom_rgba[:, 3] == 0), 3] = 1


def make(xml_file: str, frame_skip: int, render_mode: str) -> Any:
    from gymnasium.envs.mujoco.mujoco_env import MujocoEnv

    class ModelRenderer(MujocoEnv):
        metadata: dict[str, Any] = {"render_modes": ["rgb_array"]}

        def reset_model(self) -> Any:
            return np.zeros(1)

        def render(self) -> Any:
            """Without a camera named `track`, the view follows the tree with the most bodies."""
            robot = np.bincount(self.model.body_rootid[1:]).argmax()
            centre = self.data.subtree_com[robot]
            view = {"lookat": centre, "distance": 1.5 * self.model.stat.extent, "elevation": -20}
            self.mujoco_renderer.default_cam_config = view
            if self.mujoco_renderer.viewer is not None:
                self.mujoco_renderer.viewer.cam.lookat[:] = centre
            return self.mujoco_renderer.render(self.render_mode)

    renderer = ModelRenderer(xml_file, frame_skip, gymnasium.spaces.Box(0, 1), render_mode)
    renderer.metadata["render_fps"] = 1 / renderer.dt
    reveal_hidden_bodies(renderer.model)
    quality = renderer.model.vis.quality
    quality.shadowsize = min(quality.shadowsize, LARGEST_SHADOW_MAP)
    return renderer
