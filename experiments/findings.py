"""Findings on the quick shipped configs, their cost, and statistics over tasks beside rliable's.

The part `rliable` needs that package, with NumPy.
"""

import csv
import json
import statistics
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from driver import BINARY, Results, compare, output_of, print_header, print_row, run_parts, train

QUICK = ["a2c", "a3c", "a3c-pendulum", "impala", "ppo", "ppo-acrobot", "ppo-mountaincar"]
QUICK += ["ppo-pendulum", "ppo-memory", "ppo-pixels", "dqn", "dqn-acrobot", "dqn-mountaincar"]
QUICK += ["sac", "td3", "td3-mountaincar"]
SEEDS = range(21, 26)


def alarms() -> None:
    print_header(
        "Config", "Held-out return, median", "Random", "Held-out episodes", "Findings in 5 runs"
    )
    for config in QUICK:
        with ThreadPoolExecutor(2) as pool:
            runs = list(
                pool.map(
                    train, [f"configs/{config}.toml"] * 5, [f"run.seed={seed}" for seed in SEEDS]
                )
            )
        topics = Counter(finding["topic"] for run in runs for finding in run["findings"])
        print_row(
            f"`{config}`",
            f"{statistics.median(run['best']['holdout']['return'] for run in runs):.1f}",
            f"{statistics.median(run['baseline']['return'] for run in runs):.1f}",
            statistics.median(run["best"]["episodes"] for run in runs),
            ", ".join(f"`{topic}` {count}" for topic, count in topics.items()) or "none",
        )


def cost() -> None:
    """Random play needs no network, so its steps cost at most what the policy's evaluations' do."""
    print_header(
        "Run", "Seconds", "All evaluation", "Random play's part of its steps", "So at most"
    )
    cases = [
        ("ppo-acrobot", "run.steps=3e6"),
        ("ppo-hopper", "run.steps=1e5"),
        ("sac", "run.steps=30000"),
        ("ppo", "env.kind=gymnasium", "run.steps=3e5"),
    ]
    for config, *assignments in cases:
        run = train(f"configs/{config}.toml", *assignments)
        episodes = run["config"]["eval"]["episodes"]
        random = run["baseline"]["length"] * run["baseline_episodes"]
        steps = sum(episodes * each["metrics"]["length"] for each in run["evaluations"])
        steps += run["best"]["episodes"] * run["best"]["holdout"]["length"] + random
        share = run["time"]["eval"] / run["seconds"]
        cells = f"{run['seconds']:.1f}", f"{share:.1%}", f"{random / steps:.1%}"
        print_row(f"`{' '.join([config, *assignments])}`", *cells, f"{share * random / steps:.2%}")


def forge(directory: Path, model: Results, group: int, task: int, seed: int, score: float) -> None:
    model["seed"] = model["config"]["run"]["seed"] = seed
    model["config"]["env"]["id"] = f"task-{task}"
    model["config"]["optimizer"]["lr"] = group + 1
    model["best"]["holdout"]["return"] = score
    run = directory / f"{group}/{task}-{seed}"
    run.mkdir(parents=True)
    (run / "results.json").write_text(json.dumps(model))


def rliable() -> None:
    import numpy as np
    from rliable import library, metrics

    tables = np.random.default_rng(0).lognormal([[[-1.0]], [[-0.7]]], 0.6, (2, 7, 10))
    scores = {"0": tables[0], "1": tables[1]}
    with tempfile.TemporaryDirectory() as scratch:
        home, model = Path(scratch), train("configs/a2c.toml", "run.steps=100")
        for (group, seed, task), score in np.ndenumerate(tables):
            forge(home, model, group, task, seed, score)
        scale = home / "scale.csv"
        scale.write_text("task,low,high\n" + "".join(f"task-{task},0,1\n" for task in range(10)))
        paths, words = [home / "0", home / "1"], ["--tasks", "env.id", "--normalize", str(scale)]
        _, ours = compare(paths, *words)["groups"]
        out = home / "profile.csv"
        output_of(
            [str(BINARY), "plot", str(paths[0]), *words, "--profile", f"--out={out}", "--json"]
        )
        profile = list(csv.DictReader(out.read_text().splitlines()))

    def show(name: str, estimate: Results, value: float, ends: list[float]) -> None:
        spell = "{:.4f} [{:.4f}, {:.4f}]".format
        print_row(name, spell(*estimate.values()), spell(value, *ends))

    print_header("", "rltrain", "rliable")
    values, ends = library.get_interval_estimates(
        {"0": scores["0"]}, metrics.aggregate_iqm, reps=10_000
    )
    show("Interquartile mean", ours["score"], values["0"], ends["0"][:, 0])
    pair = {"0,1": (scores["0"], scores["1"])}
    values, ends = library.get_interval_estimates(
        pair, metrics.probability_of_improvement, reps=2000
    )
    show("Probability of improvement", ours["beats_first"], values["0,1"], ends["0,1"][:, 0])
    thresholds = [float(row["score"]) for row in profile]
    values, ends = library.create_performance_profile({"0": scores["0"]}, thresholds, reps=2000)
    found = np.array(
        [[float(row[key]) for row in profile] for key in ("share", "ci_low", "ci_high")]
    )
    gaps = np.abs(found[0] - values["0"]).max(), np.abs(found[1:] - ends["0"]).max()
    print(
        f"\nOver {len(profile)} thresholds, the profiles differ by at most {gaps[0]:.1g}, "
        f"and their bands by {gaps[1]:.3f}."
    )


if __name__ == "__main__":
    run_parts(__doc__, {"alarms": alarms, "cost": cost, "rliable": rliable})
