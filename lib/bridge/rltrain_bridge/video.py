"""Records one episode's frames as a GIF."""

from __future__ import annotations

import io
import math
from typing import Any

import gymnasium
import numpy as np

from rltrain_bridge.errors import ConfigError, PlainError, missing
from rltrain_bridge.factory import no_renderer
from rltrain_bridge.loading import import_library

MAX_FRAMES = 2000
# Viewers slow down a GIF with a higher frame rate.
MAX_FPS = 50


def model_renderer(xml_file: str, frame_skip: int, render_mode: str) -> Any:
    """An environment that only draws a MuJoCo model."""
    from gymnasium.envs.mujoco.mujoco_env import MujocoEnv

    class ModelRenderer(MujocoEnv):
        metadata: dict[str, Any] = {"render_modes": ["rgb_array"]}

        def reset_model(self) -> Any:
            return np.zeros(1)

    renderer = ModelRenderer(xml_file, frame_skip, gymnasium.spaces.Box(0, 1), render_mode)
    renderer.metadata["render_fps"] = 1 / renderer.dt
    return renderer


class VideoRecorder:
    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        try:
            self.image = import_library("PIL.Image")
            import_library("PIL.GifImagePlugin")
        except ImportError as error:
            raise ConfigError("env.python", missing(error, "a video"), "install pillow") from None
        if "rgb_array" not in env.metadata.get("render_modes", []):
            raise no_renderer("this environment does not list it")
        self.env = env
        rate = env.metadata.get("render_fps") or 30
        self.stride = math.ceil(rate / MAX_FPS)
        self.milliseconds = 1000 * self.stride / rate
        self.states = 0
        self.frames: list[Any] = []

    def capture_frame(self) -> None:
        if self.states % self.stride == 0 and len(self.frames) < MAX_FRAMES:
            try:
                frame: Any = self.env.render()
            except gymnasium.error.DependencyNotInstalled as error:
                raise ConfigError("env.python", missing(error, "a video")) from None
            if not isinstance(frame, np.ndarray):
                raise PlainError(f"render gave {type(frame).__name__}, not an array")
            image = self.image.fromarray(frame.astype(np.uint8))
            self.frames.append(image.quantize(method=self.image.Quantize.FASTOCTREE))
        self.states += 1

    def capture_state(self, state: Any) -> None:
        """Renders a native task's state: MuJoCo's qpos, qvel and mocap_pos, or a classic task's
        `state`."""
        renderer: Any = self.env.unwrapped
        if hasattr(renderer, "set_state"):
            nq, nv = renderer.model.nq, renderer.model.nv
            qpos, qvel, renderer.data.mocap_pos.flat = np.split(state, [nq, nq + nv])
            renderer.set_state(qpos, qvel)
        else:
            renderer.state = state
        self.capture_frame()

    def encode_gif(self) -> bytes:
        """Afterwards it records anew."""
        first, *rest = self.frames
        self.states, self.frames = 0, []
        gif = io.BytesIO()
        first.save(
            gif, "GIF", save_all=True, append_images=rest, duration=self.milliseconds, loop=0
        )
        return gif.getvalue()
