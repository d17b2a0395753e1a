"""A set of items that costs almost nothing to show, for timing the network that reads it."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces


class Items(gymnasium.Env[Any, Any]):
    observation_space = spaces.Box(0, 1, (16, 8))
    action_space = spaces.Discrete(8)

    def observe(self) -> Any:
        self.items = self.np_random.random((16, 8), np.float32)
        return self.items

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.steps = 0
        return self.observe(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        reward = float(self.items[0, action])
        self.steps += 1
        return self.observe(), reward, self.steps == 100, False, {}
