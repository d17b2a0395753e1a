"""Environments that do not do what they declare, or whose habits could spoil a result unseen."""

import importlib
import random
import time

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv

LOTS = np.random.default_rng()
FIXED_LOTS = random.Random(5)


class Meter(gymnasium.Env):
    """Every episode is alike: it shows the steps so far, and pays 1 for each of `length`."""

    observation_space = spaces.Box(0, np.inf, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, length=3, seconds=0):
        self.length, self.seconds = length, seconds

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return np.float32([0]), {}

    def step(self, action):
        if self.seconds:
            time.sleep(self.seconds)
        self.steps += 1
        return np.float32([self.steps]), self.pay(action), self.steps == self.length, False, {}

    def pay(self, action):
        return 1.0


class Logged(Meter):
    def reset(self, **arguments):
        with open("resets", "a") as file:
            file.write(".")
        return super().reset(**arguments)


class Raffle(Meter):
    def pay(self, action):
        return LOTS.random()


class FixedRaffle(Meter):
    def pay(self, action):
        return FIXED_LOTS.random()


class LazyRaffle(Meter):
    """Its generator comes with a module that the constructor imports."""

    def __init__(self):
        super().__init__()
        self.lots = importlib.import_module("lots")

    def pay(self, action):
        return self.lots.GENERATOR.random()


class Gamble(Meter):
    """Action 0 earns 0. Action 1 earns 1, but on one seed in five -1."""

    def __init__(self):
        super().__init__(length=1)

    def pay(self, action):
        return action * (-1.0 if self.np_random.random() < 0.2 else 1.0)


class Lease(Meter):
    """The bill comes with the last of its many steps."""

    def __init__(self):
        super().__init__(length=4000, seconds=1e-3)

    def pay(self, action):
        return -100.0 * (self.steps == self.length)


class Locked(Meter):
    action_space = spaces.Discrete(3)

    def action_masks(self):
        return [True, False, True]

    def pay(self, action):
        assert action != 1
        return 0.0


class LockedPart(Locked):
    observation_space = spaces.Dict(action_mask=spaces.MultiBinary(3))
    action_masks = None

    def reset(self, **arguments):
        return {"action_mask": np.int8([1, 0, 1])}, super().reset(**arguments)[1]

    def step(self, action):
        return {"action_mask": np.int8([1, 0, 1])}, *super().step(action)[1:]


class Weather:
    wind = 0.0


class Sail(Meter):
    """Its reset puts `rope` back, and all copies share `weather`."""

    weather, rope = Weather(), 0.0

    def reset(self, **arguments):
        self.rope = 0.0
        return super().reset(**arguments)


class Tax(gymnasium.Wrapper):
    """Reports a number that the environment alone does not."""

    def step(self, action):
        *result, info = self.env.step(action)
        return *result, info | {"tax": 2.0}


ONLY = Meter()


def the_only():
    return ONLY


def the_only_wrapped():
    return wrappers.TimeLimit(ONLY, 5)


def the_only_vector(num_envs):
    return SyncVectorEnv([the_only] * num_envs)


def normalized(what="Observation"):
    return wrappers.TimeLimit(getattr(wrappers, f"Normalize{what}")(Meter()), 5)


def normalized_copies(num_envs):
    return SyncVectorEnv([normalized] * num_envs)


def normalized_vector(num_envs):
    return wrappers.vector.NormalizeReward(SyncVectorEnv([Meter] * num_envs))


class Lamp(gymnasium.Env):
    """Shows 0, 1 and 2 in one buffer, and is then truncated."""

    observation_space = spaces.Box(0, 2, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self):
        self.buffer = np.float32([0])

    def reset(self, *, seed=None, options=None):
        self.buffer[0] = 0
        return self.buffer, {}

    def step(self, action):
        self.buffer[0] += 1
        return self.buffer, 1.0, False, bool(self.buffer[0] == 2), {}


def lamps(num_envs):
    return SyncVectorEnv([Lamp] * num_envs, autoreset_mode=AutoresetMode.SAME_STEP)


def distant_lamps(num_envs):
    """In other processes, and with a second part that reuses no buffer."""
    space = spaces.Dict(lamp=Lamp.observation_space, noise=spaces.Box(0, 1, (1,)))

    def add_noise(lamp):
        return {"lamp": lamp, "noise": np.float32([random.random()])}

    makers = [lambda: wrappers.TransformObservation(Lamp(), add_noise, space)] * num_envs
    return AsyncVectorEnv(makers, autoreset_mode=AutoresetMode.SAME_STEP)


class Clock(Lamp):
    def step(self, action):
        self.buffer[0] += 1
        return self.buffer % 3, 1.0, False, bool(self.buffer[0] == 3), {}


class RestartAtOnce(gymnasium.vector.VectorWrapper):
    """Turns DISABLED into SAME_STEP."""

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}

    def step(self, actions):
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        if truncated.any():
            info = {"final_obs": observations}
            observations, _ = self.env.reset(options={"reset_mask": truncated})
        return observations, rewards, terminated, truncated, info


class Clocks(VectorEnv):
    """Its last observation really is its first."""

    metadata = {"autoreset_mode": AutoresetMode.DISABLED}

    def __init__(self, num_envs):
        inner = SyncVectorEnv([Clock] * num_envs, autoreset_mode=AutoresetMode.DISABLED)
        self.num_envs, self.reset, self.step = num_envs, inner.reset, inner.step
        self.single_observation_space = Clock.observation_space
        self.single_action_space = Clock.action_space
        self.autoreset_mode = AutoresetMode.DISABLED


def clocks(num_envs):
    return RestartAtOnce(Clocks(num_envs))


class Meters(VectorEnv):
    """Copy i is truncated after 2 + i steps, each of which pays 1. It declares `mode`, and always
    restarts within that step, unless that is Disabled: then any reset restarts all copies. Its
    `final_obs` is the buffer that the restart overwrites."""

    def __init__(self, num_envs, mode=None):
        self.num_envs, self.mode = num_envs, mode
        self.metadata = {"autoreset_mode": AutoresetMode(mode)} if mode else {}
        self.single_observation_space = Meter.observation_space
        self.single_action_space = Meter.action_space

    def reset(self, *, seed=None, options=None):
        self.steps = np.zeros((self.num_envs, 1), np.float32)
        return self.steps, {}

    def step(self, actions):
        self.steps += 1
        cut = self.steps[:, 0] == 2 + np.arange(self.num_envs)
        info = {"final_obs": self.steps} if self.mode == "SameStep" else {}
        if self.mode != "Disabled":
            self.steps[cut] = 0
        return self.steps, np.ones(self.num_envs), np.zeros_like(cut), cut, info
