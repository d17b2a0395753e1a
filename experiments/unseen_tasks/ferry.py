"""Dock a batch of ferries in a current, with NumPy; a PD controller earns about 9."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]
Info = dict[str, Any]


class Task(gym.vector.VectorEnv[Floats, Floats, NDArray[Any]]):
    """A row holds the metres from the dock, the velocity and the current, each as x and y."""

    def __init__(self, num_envs: int) -> None:
        self.metadata = {"autoreset_mode": gym.vector.AutoresetMode.NEXT_STEP}
        self.num_envs = num_envs
        self.single_observation_space = gym.spaces.Box(-np.inf, np.inf, (6,), np.float32)
        self.single_action_space = gym.spaces.Box(-1, 1, (2,), np.float32)
        batch = gym.vector.utils.batch_space
        self.observation_space = batch(self.single_observation_space, num_envs)
        self.action_space = batch(self.single_action_space, num_envs)
        self.state = np.zeros((num_envs, 6), np.float32)
        self.time = np.zeros(num_envs, np.int64)
        self.ended: Flags = np.zeros(num_envs, np.bool_)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        self.restart(np.ones(self.num_envs, np.bool_))
        self.ended = np.zeros(self.num_envs, np.bool_)
        return self.state.copy(), {}

    def step(self, actions: Floats) -> tuple[Floats, NDArray[Any], Flags, Flags, Info]:
        position, velocity, current = np.split(self.state, 3, axis=1)
        velocity += 0.5 * actions + 0.1 * (current - velocity)
        position += velocity
        self.time += 1
        distance = np.linalg.norm(position, axis=1)
        docked = (distance < 4) & (np.linalg.norm(velocity, axis=1) < 1) & ~self.ended
        late = (self.time == 150) & ~self.ended
        rewards = np.where(self.ended, 0, 20 * docked - distance / 100)
        self.restart(self.ended)
        self.ended = docked | late
        return self.state.copy(), rewards, docked, late, {}

    def restart(self, which: Flags) -> None:
        limits = np.array([100, 100, 0, 0, 1.5, 1.5])
        self.state[which] = self.np_random.uniform(-limits, limits, (which.sum(), 6))
        self.time[which] = 0
