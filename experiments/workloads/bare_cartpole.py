"""The rate at which a plain loop steps so many of Gymnasium's CartPoles, with no policy."""

import json
import sys
import time

import gymnasium
import numpy as np

envs = [gymnasium.make("CartPole-v1") for _ in range(int(sys.argv[1]))]
for seed, env in enumerate(envs):
    env.reset(seed=seed)
actions = np.random.default_rng(0).integers(2, size=(100_000 // len(envs) + 1, len(envs))).tolist()

start = time.perf_counter()
for batch in actions:
    for env, action in zip(envs, batch, strict=True):
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()
print(json.dumps({"steps_per_second": len(actions) * len(envs) / (time.perf_counter() - start)}))
