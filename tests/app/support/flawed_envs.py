"""Small tasks on which a trained policy's score misleads."""

import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces


class Cue(gymnasium.Env):
    """Ten steps, each of which pays 1 for repeating the cue."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Discrete(2)
    length = 10

    def __init__(self, diary=None):
        self.diary = diary

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.observe(), {}

    def observe(self):
        self.cue = self.np_random.integers(2)
        return np.float32([2 * self.cue - 1])

    def outcome(self, action):
        """The reward, and whether it terminates."""
        return float(action == self.cue), False

    def step(self, action):
        if self.diary:
            with Path(self.diary).open("a") as file:
                file.write(".")
        self.time += 1
        reward, terminated = self.outcome(action)
        return self.observe(), reward, terminated, self.time == self.length, {}


class Blind(Cue):
    """The observation is noise."""

    def observe(self):
        super().observe()
        return np.float32([self.np_random.uniform(-1, 1)])


class Brake(Cue):
    """Action 1 always pays."""

    def outcome(self, action):
        return float(action), False


class Trip(Cue):
    """Every step costs, and three repeats of the cue in a row end the episode."""

    length = 60

    def reset(self, **keywords):
        self.heat = 0
        return super().reset(**keywords)

    def outcome(self, action):
        self.heat = self.heat + 1 if action == self.cue else 0
        return -self.np_random.uniform(0, 1), self.heat == 3


class Exit(Trip):
    """The same, but only time costs, so the end is the goal."""

    def outcome(self, action):
        return -1.0, super().outcome(action)[1]


class Quit(Exit):
    """The same, but it says that the end is no success."""

    def step(self, action):
        *result, _ = super().step(action)
        return *result, {"is_success": False}


class Lucky(Cue):
    """The seed adds a large prize or fine, whatever the policy does."""

    def outcome(self, action):
        return float(action == self.cue) + self.np_random.normal(0, 30) * (self.time == 1), False


class Fixed(Cue):
    def observe(self):
        self.cue = self.time % 2
        return np.float32([2 * self.cue - 1])


class Fragile(Cue):
    """In evaluation, it raises at a wrong action, which a trained policy never takes."""

    def __init__(self, is_fragile=False):
        super().__init__()
        self.is_fragile = is_fragile

    def outcome(self, action):
        if self.is_fragile and action != self.cue:
            raise RuntimeError("it broke")
        return super().outcome(action)


class Doomed(Cue):
    """It raises once a race has begun, until its directory has a file `mended`."""

    def __init__(self, race):
        super().__init__()
        self.is_broken = Path(race, "trials").exists() and not Path(race, "mended").exists()

    def outcome(self, action):
        if self.is_broken:
            raise RuntimeError("it broke")
        return super().outcome(action)


class Tightrope(Cue):
    """It has no time limit, and ends at the first mistake."""

    length = None

    def outcome(self, action):
        return float(action == self.cue), bool(action != self.cue)


class Slow(Cue):
    def outcome(self, action):
        time.sleep(0.002)
        return super().outcome(action)
