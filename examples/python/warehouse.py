"""A team task with PettingZoo's Parallel interface. It needs only Gymnasium."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

Observations = dict[str, NDArray[np.float32]]


class Warehouse:
    """Robots on a rail must each get to a different shelf. All earn the same reward: less than 0 by
    the distance from each shelf to its nearest robot."""

    metadata = {"name": "warehouse_v0"}

    def __init__(self, robots: int = 2, shift: int = 20) -> None:
        self.possible_agents = [f"robot_{i}" for i in range(robots)]
        self.shift = shift
        self.view = spaces.Box(-2, 2, (2 * robots - 1,), np.float32)
        self.moves: spaces.Space[Any] = spaces.Discrete(3)  # Left, stay, right.
        self.state_space = spaces.Box(-1, 1, (2 * robots,), np.float32)
        self.random = np.random.default_rng()

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.view

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.moves

    def state(self) -> NDArray[np.float32]:
        return np.concatenate([self.robots, self.shelves]).astype(np.float32)

    def observe(self) -> Observations:
        """Each robot sees where the shelves and the other robots are, from its own place."""
        return {
            agent: (
                np.concatenate([self.shelves, np.delete(self.robots, i)]) - self.robots[i]
            ).astype(np.float32)
            for i, agent in enumerate(self.possible_agents)
        }

    def reset(
        self, seed: int | None = None, options: Any = None
    ) -> tuple[Observations, dict[str, Any]]:
        if seed is not None:
            self.random = np.random.default_rng(seed)
        self.agents = list(self.possible_agents)
        self.robots = self.random.uniform(-1, 1, len(self.agents))
        self.shelves = np.sort(self.random.uniform(-1, 1, len(self.agents)))
        self.time = 0
        return self.observe(), {agent: {} for agent in self.agents}

    def step(self, actions: dict[str, int]) -> tuple[dict[str, Any], ...]:
        moves = np.array([actions[agent] - 1 for agent in self.agents])
        self.robots = np.clip(self.robots + 0.1 * moves, -1, 1)
        gaps = np.abs(self.shelves[:, None] - self.robots).min(axis=1)
        self.time += 1
        team, is_over = self.agents, self.time == self.shift
        if is_over:
            self.agents = []
        return (
            self.observe(),
            dict.fromkeys(team, -float(gaps.sum())),
            dict.fromkeys(team, False),
            dict.fromkeys(team, is_over),
            {agent: {"served": float(np.mean(gaps < 0.1))} for agent in team},
        )

    def close(self) -> None:
        pass
