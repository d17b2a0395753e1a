"""Move a crane's swinging load to a goal; a hand-written policy gets about 151, random 32."""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]
DT, GRAVITY, TROLLEY_KG = 0.1, 9.81, 800.0


class Task(gym.Env[Vector, Vector]):
    """Actions: trolley force (N), rope payout (m/s). Fails at a rail end or a 0.35 rad swing."""

    def __init__(self) -> None:
        # position m, speed m/s, swing rad, swing rad/s, rope m, goal m, goal rope m, load kg
        low = np.array([-1, -10, -1, -3, 2, 3, 3, 200], np.float32)
        high = np.array([21, 10, 1, 3, 9, 17, 8, 600], np.float32)
        self.observation_space = gym.spaces.Box(low, high)
        self.action_space = gym.spaces.Box(
            np.array([-1500, -0.4], np.float32), np.array([1500, 0.6], np.float32)
        )
        self.state = [0.0] * 8
        self.steps = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Vector, dict[str, Any]]:
        super().reset(seed=seed)
        draw = self.np_random.uniform
        self.state = [draw(3, 17), 0.0, draw(-0.05, 0.05), 0.0, draw(3, 8)]
        self.state += [draw(3, 17), draw(3, 8), draw(200, 600)]
        self.steps = 0
        return np.array(self.state, np.float32), {}

    def step(self, action: Vector) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        x, speed, swing, rate, rope, goal, goal_rope, load = self.state
        force = min(1500.0, max(-1500.0, float(action[0])))
        payout = min(0.6, max(-0.4, float(action[1])))
        payout = (min(9.0, max(2.0, rope + payout * DT)) - rope) / DT
        sin, cos = math.sin(swing), math.cos(swing)
        pull = load * sin * (GRAVITY * cos + rope * rate**2)
        accel = (force - 150.0 * speed + pull) / (TROLLEY_KG + load * sin**2)
        wind = self.np_random.normal(0.0, 60.0) / load
        rate += DT * (wind - GRAVITY * sin - accel * cos - 2.0 * payout * rate) / rope
        speed += DT * accel
        x, swing, rope = x + DT * speed, swing + DT * rate, rope + DT * payout
        self.state = [x, speed, swing, rate, rope, goal, goal_rope, load]
        self.steps += 1
        miss = math.hypot(x + rope * math.sin(swing) - goal, rope * math.cos(swing) - goal_rope)
        failed = abs(swing) > 0.35 or not 0.0 < x < 20.0
        reward = -20.0 if failed else 1.0 / (1.0 + miss) - 0.05 * (force / 1500.0) ** 2
        return np.array(self.state, np.float32), reward, failed, self.steps >= 200, {}
