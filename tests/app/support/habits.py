"""Gymnasium environments with the habits of those that people write."""

import os
import random
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

SHARED_DRAW = random.random()


class Plain(gymnasium.Env):
    """Episodes of `length` steps. A subclass changes what it observes and rewards."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Discrete(3)
    length = 1

    def observe(self):
        return np.zeros(1, np.float32)

    def reward(self, action):
        return 1.0

    def advise(self):
        return {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = self.length
        self.cue = int(self.np_random.integers(3))
        return self.observe(), self.advise()

    def step(self, action):
        self.left -= 1
        return self.observe(), self.reward(action), self.left == 0, False, self.advise()


class Popping(Plain):
    def __init__(self, config):
        self.length = config.pop("length", 5)


class PoppingBonus(gymnasium.RewardWrapper):
    def __init__(self, env, config):
        super().__init__(env)
        self.bonus = config["bonuses"].pop() if config["bonuses"] else 0

    def reward(self, reward):
        return reward + self.bonus


class Global(Plain):
    length = 3

    def __init__(self):
        self.offset = np.random.random() + SHARED_DRAW

    def reward(self, action):
        return self.offset + random.random() + np.random.random() + self.action_space.sample()


class DrawnBounds(Plain):
    def __init__(self):
        self.observation_space = spaces.Box(-1, 1 + np.random.random(), (1,))


class Drawn(Plain):
    def reward(self, action):
        return SHARED_DRAW


class Thermostat(Plain):
    """The best action is `best`."""

    def __init__(self, low=15.0, high=30.0, best=22.0, teaches=False):
        self.action_space = spaces.Box(low, high, (1,))
        self.best, self.teaches = best, teaches

    def reward(self, action):
        assert action in self.action_space
        return -abs(float(action[0]) - self.best)

    def advise(self):
        return {"teacher_action": [self.best]} if self.teaches else {}


class MaskMethod(Plain):
    """Only the cue is legal, but every other action pays more."""

    def reward(self, action):
        return 1.0 if action == self.cue else 10.0

    def action_masks(self):
        return [choice == self.cue for choice in range(3)]


class MaskPart(Plain):
    observation_space = spaces.Dict(action_mask=spaces.MultiBinary(3), x=Plain.observation_space)
    reward = MaskMethod.reward

    def observe(self):
        return {"action_mask": np.eye(3, dtype=np.int8)[self.cue], "x": super().observe()}


class Codes(Plain):
    observation_space = spaces.Box(0, 255, (7, 7, 3), np.uint8)

    def observe(self):
        grid = np.zeros((7, 7, 3), np.uint8)
        grid[3, 2 + self.cue, 0] = 10
        return grid

    def reward(self, action):
        return float(action == self.cue)


class Huge(Codes):
    observation_space = spaces.Box(0, np.inf, (1,))

    def observe(self):
        return np.float32([1e9 + 1e8 * self.cue])


class Rich(Plain):
    def reward(self, action):
        return 1e9 * action


class Car(Plain):
    action_space = spaces.Dict(steer=spaces.Box(-2, -1, (2,)), gas=spaces.Box(5, 6, (1,)))


class Vanishing(Plain):
    """Its last observation is `last`."""

    length = 3

    def __init__(self, last, truncates=False):
        self.last, self.truncates = {"none": None, "nan": np.float32([np.nan])}[last], truncates

    def step(self, action):
        observation, reward, is_over, _, info = super().step(action)
        if not is_over:
            return observation, reward, False, False, info
        return self.last, reward, not self.truncates, self.truncates, info


class Closing(Plain):
    """Notes in files when it is made and closed."""

    def __init__(self, seconds=0.0, fault=None):
        self.seconds, self.fault = seconds, fault
        with open("made", "a") as file:
            file.write(".")

    def reward(self, action):
        if self.fault == "step":
            raise ValueError("the rope snapped")
        return 1.0

    def close(self):
        time.sleep(self.seconds)
        with open("closed", "a") as file:
            file.write(".")
        if self.fault == "close":
            raise OSError("the door stuck")


class Chatty(Plain):
    def reward(self, action):
        Path(f"{os.getpid()}.pid").touch()
        print("a step")
        return 1.0


class Reader(Plain):
    def __init__(self, file):
        self.prize = float(Path(file).read_text())

    def reward(self, action):
        return self.prize


class Single(Plain):
    exists = False

    def __init__(self, lock=None):
        if Single.exists:
            raise RuntimeError("the simulator is running already")
        Single.exists, self.lock = True, lock
        if lock:
            Path(lock).touch(exist_ok=False)

    def close(self):
        if self.lock:
            Path(self.lock).unlink()


class Picture(Plain):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 1000}
    observation_space = spaces.Box(0, 255, (8, 8, 3), np.uint8)

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def observe(self):
        return np.full((8, 8, 3), 200, np.uint8)

    def render(self):
        return self.observe()


class Typed(Plain):
    def __init__(self, shape, dtype, nothing, function, text):
        assert (shape, dtype, nothing, text) == ((4, 2), np.uint8, None, "py:")
        self.reward = function


class Stored(Plain):
    """The environment of tests/data/format-1/gymnasium. Do not change it."""

    action_space = spaces.Dict(heat=spaces.Box(15, 30, (1,)), mode=spaces.Discrete(3))

    def __init__(self):
        random.seed(7)

    def advise(self):
        return {"draw": random.random()}

    def action_masks(self):
        return [False, False, True]

    def reward(self, action):
        return float(action["heat"][0])


for kind in list(globals().values()):
    if isinstance(kind, type) and issubclass(kind, Plain):
        gymnasium.register(f"{kind.__name__}-v0", kind, disable_env_checker=True)
