"""Stable-Baselines3 on the work of sac-pendulum.toml, cut short: its rate is steady."""

import json
import time

import torch
from stable_baselines3 import SAC

STEPS = 2_000

torch.set_num_threads(1)
model = SAC(
    "MlpPolicy",
    "Pendulum-v1",
    learning_rate=1e-3,
    learning_starts=100,
    batch_size=100,
    policy_kwargs={"net_arch": [64, 64]},
    device="cpu",
    seed=1,
)
start = time.perf_counter()
model.learn(STEPS)
print(json.dumps({"steps_per_second": STEPS / (time.perf_counter() - start)}))
