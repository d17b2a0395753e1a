"""`rltrain auto` beside `init` with `run`, and Stable-Baselines3's default PPO, in the same time.

A task is a Gymnasium id, as `package:Id` if a package registers it. Every policy is scored on the
same fresh episodes. Scores are kept in --out, so a second call adds only what is missing.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from driver import BINARY, Results, output_of, print_header, print_row

EPISODES, FIRST_EPISODE_SEED = 50, 900_000
PYTHON = "--set", "env.kind=gymnasium", "--set", f"env.python='{sys.executable}'"


def rltrain(*words: object) -> Results:
    return output_of([str(BINARY), *map(str, words), "--json"])


def play(env: Any, act: Any) -> float:
    """`act` takes an observation, its own state, which starts as None, and any mask."""
    total = 0.0
    for episode in range(EPISODES):
        observation, info = env.reset(seed=FIRST_EPISODE_SEED + episode)
        state, is_over = None, False
        while not is_over:
            action, state = act(observation, state, mask=info.get("action_mask"))
            observation, reward, terminated, truncated, info = env.step(action)
            total, is_over = total + float(reward), terminated or truncated
    return total / EPISODES


def score_run(task: str, run: Path) -> float:
    from rltrain import load

    return play(gymnasium.make(task), load(run, trust=True).predict)


def random_play(task: str, seed: int, seconds: float, out: Path) -> Results:
    env = gymnasium.make(task)
    env.action_space.seed(seed)
    return {"score": play(env, lambda *_, mask: (env.action_space.sample(mask), None))}


def auto(task: str, seed: int, seconds: float, out: Path) -> Results:
    start = time.perf_counter()
    words = "--time", seconds, "--out", out, "--set", f"run.seed={seed}"
    best = rltrain("auto", task, *words, *PYTHON)["best"]
    taken = time.perf_counter() - start
    return {"score": score_run(task, out), "seconds": taken, "winner": best["variant"]}


def init_and_run(task: str, seed: int, seconds: float, out: Path) -> Results:
    """With `init`'s own budget of steps, unless the time ends first."""
    start, config = time.perf_counter(), out.with_suffix(".toml")
    rltrain("init", task, "--out", config, *PYTHON)
    limit = f"run.seconds={max(seconds - (time.perf_counter() - start), 0.1)}"
    rltrain("run", config, "--out", out, "--set", f"run.seed={seed}", "--set", limit)
    taken = time.perf_counter() - start
    return {"score": score_run(task, out), "seconds": taken}


def stable_baselines3(task: str, seed: int, seconds: float, out: Path) -> Results:
    """Its import is not counted. It gets the parts of an observation that it can read, flat."""
    from stable_baselines3 import PPO

    env = gymnasium.make(task)
    if isinstance(space := env.observation_space, gymnasium.spaces.Dict):
        is_readable = gymnasium.spaces.Box, gymnasium.spaces.Discrete
        parts = [name for name in space if isinstance(space[name], is_readable)]
        env = gymnasium.wrappers.FilterObservation(env, parts)
    env = gymnasium.wrappers.FlattenObservation(env)
    end = time.perf_counter() + seconds
    model = PPO("MlpPolicy", env, seed=seed).learn(10**12, lambda *_: time.perf_counter() < end)

    def act(observation: Any, _: None, mask: Any) -> tuple[Any, None]:
        return model.predict(observation, deterministic=True)[0][()], None

    return {"score": play(env, act), "seconds": seconds}


TRAINERS = {"random": random_play, "auto": auto, "init": init_and_run, "sb3": stable_baselines3}


def interquartile_mean(values: list[float]) -> float:
    cut = len(values) // 4
    return float(np.mean(sorted(values)[cut : len(values) - cut]))


def print_table(records: list[Results], tasks: list[str]) -> None:
    """A normalised score is 0 for random play, and 1 for the task's best trainer. A task on which
    none beats random play is left out of the interquartile mean."""
    print_header("Task", *TRAINERS, "auto's winners")
    normalised: dict[str, list[float]] = {name: [] for name in TRAINERS}
    for task in tasks:
        own = [record for record in records if record["task"] == task]
        scores = {name: [r["score"] for r in own if r["trainer"] == name] for name in TRAINERS}
        means = {name: statistics.mean(values) for name, values in scores.items()}
        span = max(means.values()) - means["random"]
        for name, values in scores.items():
            normalised[name] += [(value - means["random"]) / span for value in values if span]
        winners = dict.fromkeys(record["winner"] for record in own if "winner" in record)
        print_row(task, *(f"{mean:.4g}" for mean in means.values()), "; ".join(winners))
    print_row("IQM", *(f"{interquartile_mean(each):.2f}" for each in normalised.values()), "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+")
    parser.add_argument("--seeds", type=int, nargs="+", default=[11, 12, 13])
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--out", type=Path, default=Path("runs/auto.jsonl"))
    given = parser.parse_args()
    given.out.parent.mkdir(parents=True, exist_ok=True)
    given.out.touch()
    kept = [json.loads(line) for line in given.out.read_text().splitlines()]
    records = []
    for task, seed, name in product(given.tasks, given.seeds, TRAINERS):
        case = {"task": task, "seed": seed, "trainer": name, "time": given.seconds}
        record = next((each for each in kept if case.items() <= each.items()), None)
        if record is None:
            with tempfile.TemporaryDirectory() as scratch:
                record = case | TRAINERS[name](task, seed, given.seconds, Path(scratch, "run"))
            with given.out.open("a") as file:
                print(json.dumps(record), file=file)
        records.append(record)
    print_table(records, given.tasks)


if __name__ == "__main__":
    main()
