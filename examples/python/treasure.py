"""A Gymnasium environment of your own: walk a grid to the treasure.

rltrain run examples/python/treasure.toml
"""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

MOVES = np.array([[0, 1], [1, 0], [0, -1], [-1, 0]])


class Treasure(gymnasium.Env[Any, Any]):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}

    def __init__(self, size: int = 5, render_mode: str | None = None) -> None:
        self.size = size
        self.render_mode = render_mode
        place = spaces.MultiDiscrete([size, size])
        self.observation_space = spaces.Dict({"agent": place, "treasure": place})
        self.action_space = spaces.Discrete(len(MOVES))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)  # Seeds self.np_random, the only randomness to use.
        cells = self.np_random.choice(self.size**2, 2, replace=False)
        self.agent, self.treasure = np.transpose(np.divmod(cells, self.size))
        return self.observe(), self.describe()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.agent = self.agent + MOVES[action]
        info = self.describe()
        found = info["is_success"]
        return self.observe(), 1.0 if found else -0.05, found, False, info

    def observe(self) -> dict[str, Any]:
        return {"agent": self.agent.copy(), "treasure": self.treasure.copy()}

    def describe(self) -> dict[str, Any]:
        ahead = self.agent + MOVES
        return {
            "action_mask": ((ahead >= 0) & (ahead < self.size)).all(axis=1),
            "is_success": bool((self.agent == self.treasure).all()),
        }

    def render(self) -> Any:
        grid = np.full((self.size, self.size, 3), 240, np.uint8)
        grid[tuple(self.treasure)] = (230, 170, 0)
        grid[tuple(self.agent)] = (40, 90, 200)
        return grid.repeat(40, axis=0).repeat(40, axis=1)


gymnasium.register("Treasure-v0", "treasure:Treasure", max_episode_steps=30)
