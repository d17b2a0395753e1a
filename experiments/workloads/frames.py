"""Pictures of Atari's size that cost next to nothing, so that the trainer's own time shows."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

Frame = NDArray[np.uint8]
SIDE, LENGTH = 84, 1000


class Frames(gym.Env[Frame, np.int64]):
    """A window slides over noise, so no frame is like the last. Action 0 earns 1."""

    def __init__(self) -> None:
        self.observation_space = gym.spaces.Box(0, 255, (SIDE, SIDE), np.uint8)
        self.action_space = gym.spaces.Discrete(6)
        self.noise = np.zeros((LENGTH + SIDE, SIDE), np.uint8)
        self.time = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Frame, dict[str, Any]]:
        super().reset(seed=seed)
        self.noise = self.np_random.integers(0, 256, self.noise.shape, np.uint8)
        self.time = 0
        return self.noise[:SIDE], {}

    def step(self, action: np.int64) -> tuple[Frame, float, bool, bool, dict[str, Any]]:
        self.time += 1
        frame = self.noise[self.time : self.time + SIDE]
        return frame, float(action == 0), False, self.time == LENGTH, {}
