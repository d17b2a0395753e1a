"""Follow floor tape from a 16x16 grey camera; a hand-written policy gets about 141, random 16."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
AHEAD = np.linspace(3.0, 0.0, 16)[:, None]  # metres in front of the robot, top row farthest
ACROSS = np.linspace(-1.0, 1.0, 16)[None, :]  # metres to its right


class Task(gym.Env[Image, np.int64]):
    """Actions: steer left, straight, right. The episode ends if the robot strays 0.8 m."""

    def __init__(self) -> None:
        self.observation_space = gym.spaces.Box(0, 255, (16, 16, 1), np.uint8)
        self.action_space = gym.spaces.Discrete(3)
        self.offset = self.heading = self.bend = 0.0  # the tape, as seen from the robot
        self.light = 1.0
        self.steps = 0

    def _camera(self) -> Image:
        tape = self.offset + self.heading * AHEAD + 0.5 * self.bend * AHEAD**2
        floor = 50.0 + 180.0 * np.exp(-(((ACROSS - tape) / 0.14) ** 2))
        pixels = self.light * floor + self.np_random.normal(0.0, 8.0, (16, 16))
        image: Image = np.clip(pixels, 0, 255).astype(np.uint8)[:, :, None]
        return image

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Image, dict[str, Any]]:
        super().reset(seed=seed)
        self.offset = self.np_random.uniform(-0.3, 0.3)
        self.heading = self.np_random.uniform(-0.15, 0.15)
        self.light = self.np_random.uniform(0.6, 1.0)
        self.bend, self.steps = 0.0, 0
        return self._camera(), {}

    def step(self, action: np.int64) -> tuple[Image, float, bool, bool, dict[str, Any]]:
        self.bend = min(0.25, max(-0.25, 0.95 * self.bend + self.np_random.normal(0.0, 0.04)))
        self.heading += 0.2 * self.bend - 0.08 * (int(action) - 1)
        self.offset += 0.2 * self.heading
        self.steps += 1
        lost = abs(self.offset) > 0.8
        reward = 0.0 if lost else 1.0 - abs(self.offset) / 0.8
        return self._camera(), reward, lost, self.steps >= 150, {}
