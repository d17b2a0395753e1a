"""One episode's frames, as a GIF."""

from __future__ import annotations

import io
import math
from typing import Any

import gymnasium
import numpy as np

from rltrain_bridge.faults import Fault, Refusal
from rltrain_bridge.making import missing

MOST_FRAMES = 2000
# Viewers slow down a GIF that asks for more.
MOST_FRAMES_A_SECOND = 50


class Film:
    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        try:
            from PIL import Image
        except ImportError as error:
            raise Refusal("env.python", missing(error, "--video"), "install pillow") from None
        if "rgb_array" not in env.metadata.get("render_modes", []):
            raise Refusal("env.id", "--video needs the render mode rgb_array, which this lacks")
        self.image = Image
        self.env = env
        rate = env.metadata.get("render_fps") or 30
        self.stride = math.ceil(rate / MOST_FRAMES_A_SECOND)
        self.milliseconds = 1000 * self.stride / rate
        self.states = 0
        self.frames: list[Any] = []

    def shoot(self) -> None:
        if self.states % self.stride == 0 and len(self.frames) < MOST_FRAMES:
            try:
                frame: Any = self.env.render()
            except gymnasium.error.DependencyNotInstalled as error:
                raise Refusal("env.python", missing(error, "--video")) from None
            if not isinstance(frame, np.ndarray):
                raise Fault(f"render gave {type(frame).__name__}, not an array")
            image = self.image.fromarray(frame.astype(np.uint8))
            self.frames.append(image.quantize(method=self.image.Quantize.FASTOCTREE))
        self.states += 1

    def shoot_pose(self, pose: Any) -> None:
        """Of a native task: MuJoCo's positions and velocities, or a classic task's state."""
        twin: Any = self.env.unwrapped
        if hasattr(twin, "set_state"):
            twin.set_state(pose[: twin.model.nq], pose[twin.model.nq :])
        else:
            twin.state = pose
        self.shoot()

    def develop(self) -> bytes:
        first, *rest = self.frames
        gif = io.BytesIO()
        first.save(
            gif, "GIF", save_all=True, append_images=rest, duration=self.milliseconds, loop=0
        )
        return gif.getvalue()
