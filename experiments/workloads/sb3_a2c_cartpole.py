"""Stable-Baselines3 on the work of a2c-cartpole.toml. Prints its rate, without start-up."""

import json
import time

import torch
from stable_baselines3 import A2C
from stable_baselines3.common.env_util import make_vec_env

STEPS = 40_000

torch.set_num_threads(1)
torch.distributions.Distribution.set_default_validate_args(False)
model = A2C(
    "MlpPolicy",
    make_vec_env("CartPole-v1", n_envs=8, seed=1),
    n_steps=5,
    learning_rate=7e-4,
    max_grad_norm=0.5,
    policy_kwargs={"net_arch": [64, 64], "activation_fn": torch.nn.Tanh},
    device="cpu",
    seed=1,
)
start = time.perf_counter()
model.learn(STEPS)
print(json.dumps({"steps_per_second": STEPS / (time.perf_counter() - start)}))
