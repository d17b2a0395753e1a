"""Gymnasium environments that do as their options say."""

import os
import pickle
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces


class Counter(gymnasium.Env):
    """Shows its step count, and at step `at` of its life commits `fault`."""

    observation_space = spaces.Box(0, 100, (1,))
    action_space = spaces.Discrete(2, start=10)
    resets = 0

    def __init__(self, fault=None, at=7, length=5, helper=False, limit=0.0, copies=999):
        if len(list(Path().glob("*.pid"))) >= copies:
            raise OSError("no licence left")
        self.fault, self.at, self.length, self.limit = fault, at, length, limit
        self.life = 0
        self.info = {}
        Path(f"{os.getpid()}.pid").touch()
        if helper:
            Path(f"{subprocess.Popen(['sleep', '600']).pid}.pid").touch()

    def observe(self):
        noise = {"unseeded": os.urandom(1)[0] / 256, "remembers": self.resets % 7 / 7}
        return np.float32([self.count + noise.get(self.fault, self.np_random.random())])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.resets += 1
        self.count = 0
        self.info.clear()
        return self.observe(), self.info

    def step(self, action):
        assert action in (10, 11)
        self.count += 1
        self.life += 1
        observation, reward = self.observe(), float(action == 11)
        match self.fault if self.life == self.at else None:
            case "raise":
                raise ValueError("the rope snapped")
            case "exit":
                sys.exit(3)
            case "crash":
                os.kill(os.getpid(), signal.SIGSEGV)
            case "stall":
                Path("stalled").touch()
                time.sleep(600)
            case "stop":
                os.kill(os.getpid(), signal.SIGSTOP)
            case "shape":
                observation = np.zeros(2, np.float32)
            case "scalar":
                observation = 1.0
            case "nan":
                observation[0] = np.nan
            case "reward":
                reward = None
            case "stray":
                observation[0] = -1
            case "print":
                print("said in Python")
                os.write(1, b"said in C\n")
        self.info.update(is_success=np.bool_(action == 11), count=self.count, note="text")
        self.info.update(length=2, is_unlimited=self.limit == float("inf"))
        return observation, reward, self.count == self.length, False, self.info

    def close(self):
        Path("closed").touch()


class Everything(gymnasium.Env):
    """Every space at once. A point for each part of the action that follows its cue."""

    observation_space = spaces.Dict(
        cue=spaces.Discrete(2, start=-3),
        image=spaces.Box(0, 255, (3, 3), np.uint8),
        inner=spaces.Tuple((spaces.MultiDiscrete([2, 3], start=[5, 0]), spaces.MultiBinary(2))),
        level=spaces.Box(-1, 1, (), np.float64),
    )
    action_space = spaces.Dict(
        bits=spaces.MultiBinary(2),
        dials=spaces.MultiDiscrete([[2], [3]], start=[[7], [-1]]),
        pair=spaces.Tuple(
            (spaces.Discrete(2, start=10), spaces.Box(-0.1, 0.1, (1, 1), np.float64))
        ),
        whole=spaces.Box(-2, 2, (1,), np.int32),
    )

    def __init__(self, length=1, teaches=False):
        self.length, self.teaches = length, teaches

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = self.length
        return self.draw(), self.advise()

    def advise(self):
        a, b, c, d, e = self.bits
        best = {"bits": [0, a], "dials": [[7 + b], [c]], "pair": (10 + d, 0.05), "whole": 2 * e - 1}
        return {"teacher_action": best} if self.teaches else {}

    def draw(self):
        self.bits = a, b, c, d, e = self.np_random.integers(2, size=5)
        image = np.zeros((3, 3), np.uint8)
        image[2, 2] = 255 * b
        inner = (np.array([5 + c, 2]), np.int8([0, d]))
        return {"cue": a - 3, "image": image, "inner": inner, "level": np.array(2.0 * e - 1)}

    def step(self, action):
        assert action in self.action_space, action
        chosen = (
            action["bits"][1],
            action["dials"][0, 0] == 8,
            action["dials"][1, 0] == 1,
            action["pair"][0] == 11,
            action["whole"][0] > 0,
        )
        points = int(np.sum(self.bits == chosen))
        self.left -= 1
        return self.draw(), points, self.left == 0, False, self.advise()


class Masked(gymnasium.Env):
    """Only one choice of each part is ever allowed; the last step's mask allows none."""

    observation_space = spaces.Discrete(1)
    action_space = spaces.MultiDiscrete([3, 4])

    def __init__(self, allowed=1):
        self.allowed = allowed

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.right = self.np_random.integers([3, 4])
        mask = tuple(self.allowed * np.eye(n)[i] for n, i in zip((3, 4), self.right, strict=True))
        return 0, {"action_mask": mask}

    def step(self, action):
        assert (action == self.right).all()
        return (
            0,
            self.np_random.random(),
            True,
            False,
            {"action_mask": (np.zeros(7), None)[self.right[0] % 2]},
        )


class Wordy(Counter):
    observation_space = spaces.Dict(mission=spaces.Text(9))


class Overreaching(gymnasium.Wrapper):
    def reset(self, *, seed=None, options=None):
        observation, info = super().reset(seed=seed)
        return observation, {"teacher_action": info["teacher_action"] | {"whole": 9}}


class Diary(gymnasium.Wrapper):
    """Writes down the seed and the actions of every episode that has any."""

    def __init__(self, env):
        super().__init__(env)
        self.episodes = []

    def reset(self, *, seed=None, options=None):
        self.episodes.append((seed, []))
        return super().reset(seed=seed)

    def step(self, action):
        self.episodes[-1][1].append(action)
        return super().step(action)

    def close(self):
        Path("diary").write_bytes(pickle.dumps([e for e in self.episodes if e[1]]))


for kind in (Counter, Everything, Masked, Wordy):
    gymnasium.register(f"{kind.__name__}-v0", kind, disable_env_checker=True)
