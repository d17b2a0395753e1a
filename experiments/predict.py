"""The time of `predict`, beside Stable-Baselines3's for the same model. See predict.md."""

import statistics
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import stable_baselines3
import torch
from driver import ROOT, print_header, print_machine, print_row

sys.path.insert(0, str(ROOT / "build/python"))
import rltrain

MODELS = [("PPO", "CartPole-v1"), ("DQN", "Acrobot-v1"), ("SAC", "Pendulum-v1"), ("TD3", "Ant-v5")]


def microseconds(*calls: Callable[[], object]) -> list[float]:
    """The median of 15 turns for each."""
    turns = [[timeit.timeit(call, number=200) / 200 * 1e6 for call in calls] for _ in range(15)]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def main() -> None:
    torch.set_num_threads(1)
    print_machine()
    print_header("Model", "Observations", "Stable-Baselines3, µs", "rltrain, µs", "Ratio")
    for kind, env in MODELS:
        model = getattr(stable_baselines3, kind)("MlpPolicy", env, seed=0)
        with tempfile.TemporaryDirectory() as directory:
            saved, converted = Path(directory, "model.zip"), Path(directory, "model.safetensors")
            model.save(saved)
            rltrain.from_sb3(saved, converted)
            policy = rltrain.load(converted)
        for batch in ((), (256,)):
            shape = (*batch, *model.observation_space.shape)
            observation = np.random.default_rng(0).normal(size=shape).astype(np.float32)
            theirs, ours = microseconds(
                partial(model.predict, observation, deterministic=True),
                partial(policy.predict, observation),
            )
            rows = batch[0] if batch else 1
            print_row(
                f"{kind}, {env}", rows, f"{theirs:.0f}", f"{ours:.1f}", f"{theirs / ours:.1f}"
            )


if __name__ == "__main__":
    main()
