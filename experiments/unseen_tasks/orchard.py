"""Pick the fruit that an order names, from an RGB picture; walking straight earns about 0.8."""

from typing import Any

import gymnasium as gym
import numpy as np

Observation = dict[str, Any]
Info = dict[str, Any]
SIZE, PIXELS = 6, 4  # cells to a side, and pixels to a cell's side
FRUITS = {"apple": (220, 30, 30), "plum": (60, 40, 220)}
MOVES = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])


class Task(gym.Env[Observation, np.int64]):
    """The order comes both as text and as a code. The wrong fruit also ends the episode."""

    def __init__(self) -> None:
        self.observation_space = gym.spaces.Dict(
            camera=gym.spaces.Box(0, 255, (SIZE * PIXELS, SIZE * PIXELS, 3), np.uint8),
            order=gym.spaces.Text(20, charset="abcdefghijklmnopqrstuvwxyz "),
            order_code=gym.spaces.Discrete(len(FRUITS)),
        )
        self.action_space = gym.spaces.Discrete(len(MOVES))

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        cells = self.np_random.choice(SIZE * SIZE, 1 + len(FRUITS), replace=False)
        self.picker, *self.fruits = (np.array(divmod(cell, SIZE)) for cell in cells)
        self.wanted = int(self.np_random.integers(len(FRUITS)))
        self.time = 0
        return self.observe(), {}

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, Info]:
        self.picker = np.clip(self.picker + MOVES[action], 0, SIZE - 1)
        self.time += 1
        for index, fruit in enumerate(self.fruits):
            if (fruit == self.picker).all():
                return self.observe(), 1.0 if index == self.wanted else -0.5, True, False, {}
        return self.observe(), -0.01, False, self.time == 40, {}

    def observe(self) -> Observation:
        cells = np.full((SIZE, SIZE, 3), (20, 70, 20), np.uint8)
        for fruit, colour in zip(self.fruits, FRUITS.values(), strict=True):
            cells[tuple(fruit)] = colour
        cells[tuple(self.picker)] = 255
        return {
            "camera": cells.repeat(PIXELS, 0).repeat(PIXELS, 1),
            "order": f"pick the {list(FRUITS)[self.wanted]}",
            "order_code": self.wanted,
        }
