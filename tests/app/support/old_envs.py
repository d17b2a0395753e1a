"""Environments of old gym, in the forms of its releases 0.21 and 0.26."""

import gym
import gymnasium
import numpy as np
from gym import spaces


class Corridor(gym.Env):
    """As in 0.21. It pays 1 for each step, and ends after 3, at a time limit or not."""

    observation_space = spaces.Dict(
        place=spaces.Box(0, 9, (1,)), rest=spaces.Tuple([spaces.Discrete(2), spaces.MultiBinary(2)])
    )
    action_space = spaces.MultiDiscrete([2, 3])

    def __init__(self, is_cut=False, length=3):
        self.is_cut, self.length, self.random = is_cut, length, np.random.RandomState()

    def seed(self, seed=None):
        self.random = np.random.RandomState(seed)

    def observe(self):
        return {"place": np.float32([self.random.rand()]), "rest": (1, np.int8([0, 1]))}

    def reset(self):
        self.steps = 0
        return self.observe()

    def step(self, action):
        self.steps += 1
        is_done = self.steps == self.length
        return self.observe(), 1, is_done, {"TimeLimit.truncated": True} if self.is_cut else {}


class Seedless(gymnasium.Env):
    """Gymnasium's `step`, and the old `reset`."""

    observation_space = gymnasium.spaces.Box(0, 1, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self):
        return self.np_random.random(1, np.float32)

    def step(self, action):
        return self.np_random.random(1, np.float32), 1.0, False, False, {}


def lake():
    return gym.make("FrozenLake-v1")


gym.register("Corridor-v0", entry_point=Corridor, max_episode_steps=5, kwargs={"length": 9})
gymnasium.register("Seedless-v0", Seedless, max_episode_steps=4)
