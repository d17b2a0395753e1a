"""A shop orders stock that takes two days to come. Nothing here is registered with Gymnasium."""

from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

Observation = NDArray[np.float32]
Info = dict[str, Any]


class Inventory(gymnasium.Env[Observation, np.int64]):
    def __init__(self, days: int = 30) -> None:
        self.days = days
        self.demand = 6.0  # The mean for a day.
        self.spoilage = 0.05  # The chance that an item spoils overnight.
        self.observation_space = spaces.Box(0, np.inf, (3,))  # In stock, and due on the next days.
        self.action_space = spaces.Discrete(13)  # Items to order.

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        self.day, self.stock, self.due = 0, 10, [0, 0]
        return self.observe(), {}

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, Info]:
        self.day += 1
        self.due.append(int(action))
        self.stock += self.due.pop(0) - int(self.np_random.binomial(self.stock, self.spoilage))
        wanted = int(self.np_random.poisson(self.demand))
        sold = min(wanted, self.stock)
        self.stock -= sold
        cost = {"ordering": float(action), "holding": 0.2 * self.stock}
        info = {"cost": cost, "lost_sales": wanted - sold, "stock": self.stock}
        return self.observe(), 2 * sold - sum(cost.values()), False, self.day == self.days, info

    def observe(self) -> Observation:
        return np.array([self.stock, *self.due], np.float32)


class ServiceBonus(gymnasium.Wrapper[Observation, np.int64, Observation, np.int64]):
    """Pays a bonus for each day on which no customer was turned away."""

    def __init__(self, env: Inventory, bonus: float = 1) -> None:
        super().__init__(env)
        self.bonus = bonus

    def step(self, action: np.int64) -> tuple[Observation, SupportsFloat, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        bonus = self.bonus if info["lost_sales"] == 0 else 0
        return observation, float(reward) + bonus, terminated, truncated, info
