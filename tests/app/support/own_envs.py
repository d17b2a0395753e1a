"""Environments as users write them. None is registered."""

import itertools
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv


class Shop(gymnasium.Env):
    """Four steps, at each of which the action is the reward and the cost is known."""

    observation_space = spaces.Box(0, 4, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, diary=None):
        self.price, self.shelves, self.name, self.diary = 1, 3, "shop", diary

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.day, self.opening = 0, (self.price, self.shelves)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        assert (self.price, self.shelves) == self.opening
        self.day += 1
        if self.diary and self.day == 1:
            with Path(self.diary).open("a") as file:
                print(self.price, self.shelves, file=file)
        holding = [1, 5, 2, 4][self.day - 1]
        info = {"cost": {"holding": holding}, "stock": np.float32(holding), "peak": holding}
        info |= {"length": holding, "price": self.price, "orders": int(action), "note": "text"}
        if self.day == 2:
            info["theft"] = 7
        return np.float32([self.day]), float(action), False, self.day == 4, info


def slow(task):
    """Every step takes 2 ms more."""
    return gymnasium.wrappers.TransformReward(
        gymnasium.make(task, max_episode_steps=20), lambda reward: time.sleep(0.002) or reward
    )


def make_shop(**options):
    return Shop(**options)


class Needy(Shop):
    def __init__(self, size):
        super().__init__()


class NoEnvironment:
    pass


class Bonus(gymnasium.RewardWrapper):
    def __init__(self, env, beta=100):
        super().__init__(env)
        self.beta = beta

    def reward(self, reward):
        return self.beta


class Talkative(gymnasium.Env):
    """The right action is the code in the grid."""

    action_space = spaces.Discrete(3)

    def __init__(self):
        inner = spaces.Dict(heading=spaces.Discrete(4), motto=spaces.Text(5))
        grid = spaces.Box(0, 255, (3, 3), np.uint8)
        self.observation_space = spaces.Dict(grid=grid, inner=inner, mission=spaces.Text(9))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.code = int(self.np_random.integers(3))
        inner = {"heading": 2, "motto": "go"}
        self.seen = {"grid": np.full((3, 3), self.code, np.uint8), "inner": inner, "mission": "a"}
        return self.seen, {}

    def step(self, action):
        return self.seen, float(action == self.code), True, False, {}


class Kiln(gymnasium.Env):
    """A choice and a temperature far from 0, large readings and rewards, and no end."""

    observation_space = spaces.Box(0, 2000, (2,))
    action_space = spaces.Dict(fan=spaces.Discrete(2), heat=spaces.Box(600, 1200, (1,)))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.float32([700, 20]), {}

    def step(self, action):
        heat = action["heat"][0]
        return np.float32([heat, 20]), -abs(heat - 1000) - 50 * action["fan"], False, False, {}


COPIES = itertools.count()


class Counter(gymnasium.Env):
    """Shows its copy, its episode and its step, and allows one action. Episodes have 1 to 5 steps,
    and terminate or are truncated in turn. So every transition is fixed, and can be told apart.
    """

    observation_space = spaces.Box(0, np.inf, (3,))
    action_space = spaces.Discrete(3)

    def __init__(self, copy=None, masks="info"):
        self.copy, self.masks = next(COPIES) if copy is None else copy, masks

    def reset(self, *, seed=None, options=None):
        self.episode, self.time = 0 if seed is not None else self.episode + 1, 0
        return self.observe()

    def action_masks(self):
        return np.arange(3) == (self.copy + self.time) % 3

    def observe(self):
        info = {"action_mask": self.action_masks()} if self.masks == "info" else {}
        return np.float32([self.copy, self.episode, self.time]), info

    def step(self, action):
        assert self.action_masks()[action]
        self.time += 1
        observation, info = self.observe()
        info |= {"cost": {"late": float(self.time)}}
        ends, terminates = self.time > (self.copy + self.episode) % 5, self.episode % 2 == 0
        return observation, 1.0 + self.time, ends and terminates, ends and not terminates, info


def counters(num_envs, mode="NextStep", is_async=False, masks="info"):
    makers = [lambda copy=copy: Counter(copy, masks) for copy in range(num_envs)]
    kind = AsyncVectorEnv if is_async else SyncVectorEnv
    return kind(makers, autoreset_mode=AutoresetMode(mode))


class Bandits(gymnasium.vector.VectorEnv):
    """A NumPy simulator. An episode is one step, in which the action should be what is shown."""

    def __init__(self, num_envs, mode="SameStep", fault=None):
        self.num_envs, self.fault = num_envs, fault
        self.metadata = {"autoreset_mode": AutoresetMode(mode)} if mode else {}
        self.single_observation_space = spaces.Dict(goal=spaces.Box(-1, 1, (1,)))
        self.single_action_space = spaces.Tuple([spaces.Box(-1, 1, (1,)), spaces.Discrete(2)])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.goals = self.np_random.uniform(-1, 1, (self.num_envs, 1)).astype(np.float32)
        return {"goal": self.goals}, {"teacher_action": (self.goals, np.ones(self.num_envs))}

    def step(self, actions):
        errors = np.abs(actions[0] - self.goals)[:, 0]
        final = {"goal": self.goals}
        observations, info = self.reset()
        info |= {"error": errors} | ({} if self.fault == "no final" else {"final_obs": final})
        rewards = 0.0 if self.fault == "one reward" else actions[1] - errors
        ended = np.ones(self.num_envs, bool)
        return observations, rewards, ~ended, ended, info


class Lottery(gymnasium.Env):
    """One step, which pays its `luck` whatever the action."""

    observation_space = spaces.Dict(
        aim=spaces.Box(-1, 1, (2,)), luck=spaces.Box(-1, 1, (1,)), wind=spaces.Box(-1, 1, (1,))
    )
    action_space = spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = {
            key: np.float32(self.np_random.uniform(-1, 1, space.shape))
            for key, space in self.observation_space.items()
        }
        return self.seen, {}

    def step(self, action):
        return self.seen, float(self.seen["luck"][0]), True, False, {}
