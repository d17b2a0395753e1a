"""Stable-Baselines3 on the work that a TOML file beside this one describes, with a given seed.

Prints the seconds and the rate of training, and the mean return of the last tenth of the episodes.
With eval.target it stops at that greedy return; evaluating is left out of the seconds.
"""

import argparse
import json
import math
import time
import tomllib
from pathlib import Path
from statistics import mean
from typing import Any

import torch
from frames import Frames
from gymnasium.wrappers import FrameStackObservation
from items import Items
from stable_baselines3 import A2C, PPO, SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize
from transformer import Transformer

# Each of its keyword arguments that a workload may set. The other defaults are the same in both.
ARGUMENTS = {
    "algorithm": {
        "epochs": "n_epochs",
        "minibatch": "batch_size",
        "batch": "batch_size",
        "gamma": "gamma",
        "lambda": "gae_lambda",
        "entropy": "ent_coef",
        "warmup": "learning_starts",
        "updates": "gradient_steps",
    },
    "optimizer": {"lr": "learning_rate", "clip_norm": "max_grad_norm"},
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("workload", type=Path)
parser.add_argument("seed", type=int)
parser.add_argument("--device", default="cpu")
parser.add_argument("--steps", type=int, help="instead of the workload's")
parser.add_argument("--minibatch", type=int, help="instead of the workload's")
arguments = parser.parse_args()

config = tomllib.loads(arguments.workload.read_text())
algorithm = config["algorithm"]
options: dict[str, Any] = {
    ARGUMENTS[table][key]: value
    for table in ARGUMENTS
    for key, value in config.get(table, {}).items()
    if key in ARGUMENTS[table]
}
options["train_freq" if algorithm["kind"] == "sac" else "n_steps"] = algorithm["rollout"]
if arguments.minibatch:
    options["batch_size"] = arguments.minibatch
if options.get("max_grad_norm") == 0:
    options["max_grad_norm"] = math.inf
activation = config["network"].get("activation", "tanh")
policy = {
    "net_arch": config["network"].get("hidden", []),
    "activation_fn": {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}[activation],
}
if "layers" in config["network"]:
    policy["features_extractor_class"] = Transformer
if "initial_std" in algorithm:
    policy["log_std_init"] = math.log(algorithm["initial_std"])
if algorithm["kind"] != "actor_critic":
    policy["optimizer_kwargs"] = {"fused": True}

seed = arguments.seed
torch.set_num_threads(1)
torch.distributions.Distribution.set_default_validate_args(False)
stack = config["env"].get("frame_stack")
name = config["env"]["id"]
task = {"items.py:Items": Items}.get(name, name)
if stack:
    task = lambda: FrameStackObservation(Frames(), stack)  # noqa: E731
env = make_vec_env(task, n_envs=config["env"]["count"], seed=seed)
if config["env"].get("normalize_observations"):
    scales_rewards = config["env"].get("normalize_rewards", False)
    env = VecNormalize(env, norm_reward=scales_rewards, gamma=options.get("gamma", 0.99))
trainer = {"actor_critic": A2C, "ppo": PPO, "sac": SAC}[algorithm["kind"]]
network = "CnnPolicy" if stack else "MlpPolicy"
model = trainer(network, env, policy_kwargs=policy, device=arguments.device, seed=seed, **options)


def greedy_return(episodes: int = 100) -> float:
    copies = VecNormalize(make_vec_env(task, episodes, seed=0), training=False, norm_reward=False)
    copies.obs_rms = env.obs_rms
    return float(evaluate_policy(model, copies, episodes)[0])


steps, target = arguments.steps or config["run"]["steps"], config["eval"].get("target")
seconds = 0.0
while model.num_timesteps < steps:
    start = time.perf_counter()
    stretch = steps if target is None else model.num_timesteps // 10 + 1
    model.learn(stretch, reset_num_timesteps=False)
    seconds += time.perf_counter() - start
    if target is not None and greedy_return() >= target:
        break
returns = [r for own in env.env_method("get_episode_rewards") for r in own[-len(own) // 10 :]]
rate, late = model.num_timesteps / seconds, float(mean(returns or [math.nan]))
results = {"seconds": seconds, "steps": model.num_timesteps, "steps_per_second": rate}
print(json.dumps(results | {"return": late}))
