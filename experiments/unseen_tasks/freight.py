"""Accept or refuse parcels for three trucks, in kg and cents; a price rule earns 1.5 million."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

Observation = NDArray[np.float32]
Info = dict[str, Any]
CAPACITIES = (8_000.0, 12_000.0, 20_000.0)
OFFERS = 60


class Task(gym.Env[Observation, np.int64]):
    """Action 0 refuses the parcel, and 1 to 3 load it on a truck that has room."""

    def __init__(self) -> None:
        self.observation_space = gym.spaces.Box(0, np.inf, (6,), np.float32)
        self.action_space = gym.spaces.Discrete(4)

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        self.room = np.array(CAPACITIES)
        self.offers_left = OFFERS
        return self.next_offer()

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, Info]:
        revenue = 0.0
        if action > 0:
            if self.room[action - 1] < self.weight:
                raise ValueError("the parcel does not fit")
            self.room[action - 1] -= self.weight
            revenue = self.price
        self.offers_left -= 1
        observation, info = self.next_offer()
        return observation, revenue, self.offers_left == 0, False, info

    def next_offer(self) -> tuple[Observation, Info]:
        self.weight = self.np_random.uniform(500, 4_000)
        self.price = self.weight * self.np_random.lognormal(3.0, 0.6)
        observation = np.array([*self.room, self.weight, self.price, self.offers_left], np.float32)
        mask = np.array([True, *(self.room >= self.weight)], np.int8)
        return observation, {"action_mask": mask}
