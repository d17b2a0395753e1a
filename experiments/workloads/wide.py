"""Environments that cost nothing but their width: in parts, in metrics or in agents."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

LENGTH = 4
SPACE, ZEROS = spaces.Box(-1, 1, (2,)), np.zeros(2, np.float32)


class Wide(gymnasium.Env[Any, Any]):
    def __init__(self, parts: int = 1, metrics: int = 0) -> None:
        self.observation = {f"part{i}": ZEROS for i in range(parts)}
        self.observation_space = spaces.Dict(dict.fromkeys(self.observation, SPACE))
        self.action_space = spaces.Discrete(2)
        self.info = {f"metric{i}": 1.0 for i in range(metrics)}

    def reset(self, **_: Any) -> Any:
        self.steps = 0
        return self.observation, {}

    def step(self, action: Any) -> Any:
        self.steps += 1
        return self.observation, 1.0, self.steps == LENGTH, False, self.info


class Crowd:
    """A Parallel environment without `state()`, so a central critic reads every observation."""

    def __init__(self, agents: int) -> None:
        self.possible_agents = [f"agent{i}" for i in range(agents)]

    def observation_space(self, agent: str) -> Any:
        return SPACE

    def action_space(self, agent: str) -> Any:
        return spaces.Discrete(2)

    def reset(self, **_: Any) -> Any:
        self.agents, self.turns = list(self.possible_agents), 0
        return dict.fromkeys(self.agents, ZEROS), {}

    def step(self, actions: dict[str, Any]) -> Any:
        self.turns += 1
        if self.turns == LENGTH:
            self.agents = []
        results = ZEROS, 1.0, False, self.turns == LENGTH, None
        return tuple(dict.fromkeys(actions, result) for result in results)

    def close(self) -> None:
        pass
