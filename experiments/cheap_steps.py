"""Runs a sweep over configs/cheap-steps.toml on all the benchmark's tuned tasks at once.

Ranks the trials by the geometric mean of their CPU seconds to the tasks' good scores.
"""

import argparse
import json
import tempfile
import tomllib
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from benchmarks.cheap_tasks import TASKS, Task
from driver import BINARY, Results, output_of, print_header, print_row

# For each task: the steps between evaluations, and the seconds after which a run is given up.
LIMITS = {
    "CartPole": (4_000, 0.2),
    "Forage": (60_000, 1.5),
    "Pendulum": (10_000, 0.4),
    "Reach": (200_000, 4),
    "Knapsack": (4_000, 0.2),
    "MountainCar": (50_000, 1.5),
    "T-maze": (10_000, 0.6),
    "Catch": (30_000, 3),
}
# A run that is given up counts as this many times its limit.
PENALTY = 3


def inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {inline(v)}" for k, v in value.items()) + "}"
    return json.dumps(value)


def variant_of(task: Task, scratch: Path, patience: float) -> Results:
    """What `init` adds to the recipe for this task, and when its runs stop."""
    config = tomllib.loads(task.write_config(scratch / f"{task.name}.toml").read_text())
    every, seconds = LIMITS[task.name]
    del config["extends"]
    config["eval"] = {"every": every, "episodes": 100, "count": 100, "target": task.good}
    config["run"]["seconds"] = seconds * patience
    return config


def times_by_trial(summary: Results, patience: float) -> dict[str, dict[str, float]]:
    """Every task has had the same draws of the parameters."""
    times: dict[str, dict[str, float]] = defaultdict(dict)
    for trial in summary["trials"]:
        given_up = PENALTY * patience * LIMITS[trial["variant"]][1]
        times[json.dumps(trial["parameters"])][trial["variant"]] = geometric_mean(
            run.get("score") or given_up for run in trial["runs"]
        )
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweep", type=Path, help="such as experiments/sweeps/cheap-steps.toml")
    parser.add_argument("--tasks", nargs="+", choices=list(LIMITS), default=list(LIMITS))
    parser.add_argument("--patience", type=float, default=1, help="multiplies the time limits")
    parser.add_argument("--set", action="append", default=[], help="as for `rltrain sweep`")
    parser.add_argument("--jobs", default="2")
    arguments = parser.parse_args()
    tasks = [task for task in TASKS if task.name in arguments.tasks]

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        variants = {task.name: variant_of(task, scratch, arguments.patience) for task in tasks}
        config = {
            "extends": str(arguments.sweep.resolve()),
            "sweep": {"score": "time", "by": ["variant"], "confirm_seeds": 0, "variants": variants},
            "log": {"tensorboard": False},
        }
        lines = [f"{key} = {inline(value)}\n" for key, value in config.items()]
        (scratch / "sweep.toml").write_text("".join(lines))
        command = [str(BINARY), "sweep", f"{name}/sweep.toml", "--json"]
        sets = [f"--set={setting}" for setting in arguments.set]
        summary = output_of([*command, "--out", f"{name}/sweep", "--jobs", arguments.jobs, *sets])

    times = times_by_trial(summary, arguments.patience)
    keys = list(summary["trials"][0]["parameters"])
    print_header(*keys, *(task.name for task in tasks), "Geometric mean")
    for trial in sorted(times, key=lambda trial: geometric_mean(times[trial].values())):
        seconds = [*(times[trial][task.name] for task in tasks)]
        values = json.loads(trial).values()
        print_row(
            *(f"{value:.3g}" if isinstance(value, float) else inline(value) for value in values),
            *(f"{value:.3g}" for value in [*seconds, geometric_mean(seconds)]),
        )


if __name__ == "__main__":
    main()
