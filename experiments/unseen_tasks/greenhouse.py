"""Keep a greenhouse warm and dry with a heater and a vent; a thermostat earns about 150."""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

Observation = NDArray[np.float32]
Info = dict[str, Any]
DAY = 96  # steps of a quarter of an hour


class Task(gym.Env[Observation, dict[str, Any]]):
    """The observation is the kelvins inside and outside, the humidity in percent and the sun."""

    def __init__(self) -> None:
        self.observation_space = gym.spaces.Box(0, 400, (4,), np.float32)
        self.action_space = gym.spaces.Dict(
            heater_watts=gym.spaces.Box(0, 6_000, (1,), np.float32), vent=gym.spaces.Discrete(3)
        )

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        self.time = 0
        self.night = self.np_random.uniform(272, 284)
        self.inside = self.np_random.uniform(288, 298)
        self.humidity = self.np_random.uniform(50, 80)
        return self.observe(), {}

    def step(self, action: dict[str, Any]) -> tuple[Observation, float, bool, bool, Info]:
        watts, vent = float(action["heater_watts"][0]), int(action["vent"])
        loss = (0.05 + 0.06 * vent) * (self.inside - self.outside)
        self.inside += watts / 2_000 + self.sun - loss + self.np_random.normal(0, 0.1)
        self.humidity += 1.5 + self.sun - 0.12 * vent * (self.humidity - 40)
        self.humidity = min(self.humidity, 100)
        growth = math.exp(-(((self.inside - 295) / 3) ** 2))
        mould = max(self.humidity - 80, 0) / 20
        self.time += 1
        return self.observe(), growth - mould - watts / 10_000, False, self.time == 2 * DAY, {}

    def observe(self) -> Observation:
        self.sun = max(-math.cos(2 * math.pi * self.time / DAY), 0)
        self.outside = self.night + 8 * self.sun
        return np.array([self.inside, self.outside, self.humidity, self.sun], np.float32)
