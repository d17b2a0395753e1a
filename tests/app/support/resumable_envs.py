"""Environments whose state lies in various places, for the tests of resuming and of sharing."""

import os
import random
import time
from collections import Counter
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces


def note(event):
    with open("events", "a") as file:
        file.write(f"{event}\n")


def events():
    return Path("events").read_text().split()


class Walk(gymnasium.Env):
    """A noisy walk of 5 to 14 steps. `noise` says where its randomness comes from."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,))
    action_space = spaces.Discrete(2)

    def __init__(self, noise="own"):
        self.noise, self.wind = noise, 0.0
        self.engine = Engine()

    def draw(self):
        return {
            "own": self.np_random.random,
            "nested": self.engine.random.random,
            "global": lambda: (np.random.rand() + random.random()) / 2,
            "clock": lambda: time.perf_counter_ns() % 1009 / 1009,
        }[self.noise]()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.engine.random.seed(seed)
        self.place, self.left = self.draw(), 5 + int(10 * self.draw())
        return np.float32([self.place, self.left]), {}

    def step(self, action):
        self.place += int(action) - self.draw() + self.wind
        self.left -= 1
        info = {"distance": abs(self.place)}
        return np.float32([self.place, self.left]), -abs(self.place), self.left == 0, False, info


class Engine:
    def __init__(self):
        self.random = random.Random()


class Saved(Walk):
    steps = 0

    def step(self, action):
        self.steps += 1
        return super().step(action)

    def state_dict(self):
        return {"walk": (np.float64(self.place), [self.left]), 1: np.array([self.steps])}

    def load_state_dict(self, state):
        (self.place, [self.left]), self.steps = state["walk"], int(state[1][0])


class Levels(Walk):
    """Its state_dict has only what outlasts an episode."""

    level = 0

    def reset(self, *, seed=None, options=None):
        self.level += seed is None
        observation, info = super().reset(seed=seed)
        self.place += self.level * (seed is None)
        return observation, info

    def state_dict(self):
        return Counter(level=self.level)

    def load_state_dict(self, state):
        self.level = state["level"] + state["bonus"]


class Flaky(Saved):
    def state_dict(self):
        if self.steps > 20:
            raise OSError("the cable came loose")
        return super().state_dict()


class Unsavable(Saved):
    def state_dict(self):
        return {"engine": self.engine}


class Drifting(gymnasium.RewardWrapper):
    """Its multiplier outlasts episodes."""

    multiplier = 0.0

    def reward(self, reward):
        self.multiplier += 0.001
        Path("multiplier").write_text(str(self.multiplier))
        return reward * self.multiplier


class Kept(Drifting):
    def reward(self, reward):
        if "FAIL_AT" in os.environ and self.multiplier > float(os.environ["FAIL_AT"]):
            raise OSError("the cable came loose")
        return super().reward(reward)

    def state_dict(self):
        return {"multiplier": self.multiplier}

    def load_state_dict(self, state):
        self.multiplier = state["multiplier"]


class Machine(Walk):
    """It can be opened only once, and notes all that happens to it."""

    def __init__(self, length=None, first_length=None):
        super().__init__()
        Path("opened").touch(exist_ok=False)
        note("open")
        self.length, self.first_length = length, first_length

    def reset(self, *, seed=None, options=None):
        note("reset")
        observation, info = super().reset(seed=seed)
        self.left = self.first_length or self.length or self.left
        return observation, info

    def step(self, action):
        result = super().step(action)
        note("end" if result[2] else "step")
        self.first_length = None
        return result

    def close(self):
        note("close")
        Path("opened").unlink()


def machine():
    return Machine()


class Crowd:
    """Two walkers, who act at once."""

    possible_agents = ["a", "b"]

    def __init__(self):
        self.walk = Walk()

    def observation_space(self, agent):
        return Walk.observation_space

    def action_space(self, agent):
        return Walk.action_space

    def for_all(self, value):
        return dict.fromkeys(self.possible_agents, value)

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return self.for_all(self.walk.reset(seed=seed)[0]), {}

    def step(self, actions):
        results = self.walk.step(actions["a"] ^ actions["b"])
        self.agents = [] if results[2] else self.agents
        return tuple(map(self.for_all, results))

    def close(self):
        pass


class SavedCrowd(Crowd):
    def __init__(self):
        self.walk = Saved()

    def state_dict(self):
        return self.walk.state_dict()

    def load_state_dict(self, state):
        self.walk.load_state_dict(state)


class Walks(gymnasium.vector.SyncVectorEnv):
    def __init__(self, num_envs):
        Saved.action_space.seed(0)  # Batching copies their generators, which are then saved.
        Saved.observation_space.seed(0)
        super().__init__([Saved] * num_envs)


class SavedWalks(Walks):
    def state_dict(self):
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def load_state_dict(self, state):
        vars(self).update(state)


gymnasium.register("Saved-v0", Saved, max_episode_steps=8)
