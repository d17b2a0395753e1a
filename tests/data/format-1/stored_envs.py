"""The environments of the stored runs in this folder. Do not change them."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Walk(gymnasium.Env):
    """Walk along a line to a goal, against a wind. The ends are masked."""

    observation_space = spaces.Dict(
        {key: spaces.Box(-9, 9, (1,)) for key in ("achieved_goal", "desired_goal")}
    )
    action_space = spaces.Discrete(2)

    def __init__(self):
        self.wind = 0.0

    def look(self):
        return {"achieved_goal": np.float32([self.x]), "desired_goal": np.float32([self.goal])}

    def action_masks(self):
        return np.array([self.x > -3, self.x < 3])

    def compute_reward(self, achieved_goal, desired_goal, info):
        return -1.0 * (achieved_goal != desired_goal)[..., 0]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.goal = self.np_random.integers(-3, 4, 2)
        self.steps = 0
        return self.look(), {}

    def step(self, action):
        self.x += (2 * action - 1) * (self.np_random.random() >= self.wind)
        self.steps += 1
        info = {"distance": abs(self.x - self.goal)}
        return self.look(), -float(self.x != self.goal), False, self.steps == 7, info


class Pair:
    """Two agents each earn 1 for naming the number that they see."""

    possible_agents = ["small", "large"]

    def observation_space(self, agent):
        return spaces.Discrete(2 if agent == "small" else 3)

    action_space = observation_space

    def look(self):
        self.seen = {a: self.random.integers(self.action_space(a).n) for a in self.possible_agents}
        return dict(self.seen)

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.random = np.random.default_rng(seed)
        self.agents, self.turn = list(self.possible_agents), 0
        return self.look(), {}

    def step(self, actions):
        rewards = {agent: float(actions[agent] == self.seen[agent]) for agent in actions}
        self.turn += 1
        self.agents = self.agents if self.turn < 5 else []
        cut = dict.fromkeys(actions, self.turn == 5)
        return self.look(), rewards, dict.fromkeys(actions, False), cut, {}

    def close(self):
        pass
