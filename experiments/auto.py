"""`rltrain auto` beside `init` with `run`, and Stable-Baselines3's default PPO, in the same time.

A task is a Gymnasium id, as `package:Id` if a package registers it. Every policy is scored on the
same fresh episodes. Scores are kept in --out, so a second call adds only what is missing.
`repeat` trains the best.toml of the first seed's race again, with another seed.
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

EPISODES, FIRST_EPISODE_SEED = 30, 900_000
MOST_STEPS = 2000  # Of an episode, since some tasks have no time limit.
PYTHON = "--set", "env.kind=gymnasium", "--set", f"env.python='{sys.executable}'"


def rltrain(*words: object) -> Results:
    return output_of([str(BINARY), *map(str, words), "--json"])


def play(env: Any, act: Any) -> float:
    """`act` takes an observation, its own state, which starts as None, and any mask."""
    total = 0.0
    for episode in range(EPISODES):
        observation, info = env.reset(seed=FIRST_EPISODE_SEED + episode)
        state = None
        for _ in range(MOST_STEPS):
            action, state = act(observation, state, mask=info.get("action_mask"))
            observation, reward, terminated, truncated, info = env.step(action)
            total += float(reward)
            if terminated or truncated:
                break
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
    trials = rltrain("auto", task, *words, *PYTHON)["trials"]
    taken = time.perf_counter() - start
    winner = next(trial for trial in trials if trial["winner"])
    return {
        "score": score_run(task, out),
        "seconds": taken,
        "winner": winner["variant"],
        # A task that always plays the same episode has no held-out score.
        "reported": winner["score" if winner["holdout"] is None else "holdout"],
        "config": (out / "best.toml").read_text(),
    }


def repeat(race: Results, out: Path) -> Results:
    config = out.with_suffix(".toml")
    config.write_text(race["config"])
    results = rltrain("run", config, "--out", out, "--set", f"run.seed={race['seed'] + 100}")
    return {"score": results["best"]["holdout"]["return"], "reported": race["reported"]}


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

    return {"score": play(env, act), "seconds": seconds, "steps": model.num_timesteps}


TRAINERS = {"random": random_play, "auto": auto, "init": init_and_run, "sb3": stable_baselines3}


def interquartile_mean(values: list[float]) -> float:
    cut = len(values) // 4
    return float(np.mean(sorted(values)[cut : len(values) - cut]))


def print_tables(records: list[Results], tasks: list[str]) -> None:
    """A normalised score is 0 for random play, and 1 for the task's best trainer. A task on which
    none beats random play is left out of the interquartile mean."""

    def select(task: str, trainer: str, key: str = "score") -> list[Any]:
        return [each[key] for each in records if (each["task"], each["trainer"]) == (task, trainer)]

    print_header("Task", *TRAINERS, "auto's winners")
    normalised: dict[str, list[float]] = {name: [] for name in TRAINERS}
    spans = {}
    for task in tasks:
        means = {name: statistics.mean(select(task, name)) for name in TRAINERS}
        span = spans[task] = max(means.values()) - means["random"]
        cells = []
        for name in TRAINERS:
            scores = select(task, name)
            normalised[name] += [(score - means["random"]) / span for score in scores if span]
            spread = f" ({min(scores):.4g} to {max(scores):.4g})" * (name != "random")
            cells.append(f"{means[name]:.4g}{spread}")
        print_row(task, *cells, "; ".join(dict.fromkeys(select(task, "auto", "winner"))))
    print_row("IQM", *(f"{interquartile_mean(each):.2f}" for each in normalised.values()), "")
    seconds = [taken for task in tasks for taken in select(task, "auto", "seconds")]
    print(f"\nauto took {min(seconds):.0f} to {max(seconds):.0f} s\n")

    print_header("Task", "auto reported", "best.toml on a fresh seed", "Normalised difference")
    differences = []
    for task in filter(spans.get, tasks):
        reported, score = select(task, "repeat", "reported")[0], select(task, "repeat")[0]
        differences.append((score - reported) / spans[task])
        print_row(task, f"{reported:.4g}", f"{score:.4g}", f"{differences[-1]:+.2f}")
    print_row("Median", "", "", f"{statistics.median(differences):+.2f}")
    print_row("Mean", "", "", f"{statistics.mean(differences):+.2f}")


def main() -> None:
    names = [*TRAINERS, "repeat"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+")
    parser.add_argument("--seeds", type=int, nargs="+", default=[11, 12, 13])
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--only", nargs="+", choices=names, help="run these, and print no table")
    parser.add_argument("--out", type=Path, default=Path("runs/auto.jsonl"))
    given = parser.parse_args()
    given.out.parent.mkdir(parents=True, exist_ok=True)
    given.out.touch()
    kept = [json.loads(line) for line in given.out.read_text().splitlines()]

    def measure(task: str, seed: int, name: str) -> Results:
        case = {"task": task, "seed": seed, "trainer": name, "time": given.seconds}
        record: Results | None = next((each for each in kept if case.items() <= each.items()), None)
        if record is None:
            with tempfile.TemporaryDirectory() as scratch:
                out = Path(scratch, "run")
                if name == "repeat":
                    record = case | repeat(measure(task, seed, "auto"), out)
                else:
                    record = case | TRAINERS[name](task, seed, given.seconds, out)
            kept.append(record)
            with given.out.open("a") as file:
                print(json.dumps(record), file=file)
        return record

    records = [
        measure(task, seed, name)
        for task, seed, name in product(given.tasks, given.seeds, given.only or names)
        if name != "repeat" or seed == given.seeds[0]
    ]
    if not given.only:
        print_tables(records, given.tasks)


if __name__ == "__main__":
    main()
