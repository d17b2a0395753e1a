"""The time to a good score, in rltrain and in other trainers."""

import math
import tempfile
import tomllib
from pathlib import Path
from statistics import median

from driver import BINARY, ROOT, print_header, print_row

from benchmarks.cheap_tasks import TASKS
from benchmarks.measuring import measure, workload
from benchmarks.peers import JAX, SB3
from benchmarks.trainer import Trainer

SEEDS = (101, 102, 103, 104, 105)


def time_peer(command: list[str], config: Path) -> tuple[float, float]:
    """Its median steps and seconds of training. Both are infinite for a run that never arrives."""
    most = tomllib.loads(config.read_text())["run"]["steps"]
    runs = [measure([*command, str(config), str(seed)]).printed for seed in SEEDS]
    arrivals = [(r["steps"], r["seconds"]) if r["steps"] < most else (math.inf,) * 2 for r in runs]
    return median(steps for steps, _ in arrivals), median(seconds for _, seconds in arrivals)


def compare() -> None:
    print_header("Task", "Trainer", "Settings", "Steps", "Seconds", "Times as long")
    for task in (task for task in TASKS if task.name in ("CartPole", "Pendulum")):
        usual = ROOT / workload(f"score-{task.name.lower()}")
        rows = {}
        with tempfile.TemporaryDirectory() as scratch:
            written = task.write_config(Path(scratch) / "init.toml")
            for settings, config in (("`init`", written), ("Usual", usual)):
                trainer = Trainer(BINARY, task, config)
                untargeted = ["unset=['eval.target']"] if config == usual else []
                steps = trainer.median_steps(untargeted, SEEDS)
                rows["rltrain", settings] = steps, trainer.seconds_for(untargeted, steps)
        rows["JAX", "Usual"] = time_peer(JAX, usual)
        rows["Stable-Baselines3", "Usual"] = time_peer(SB3, usual)
        for (who, settings), (steps, seconds) in rows.items():
            ratio = seconds / rows["rltrain", "`init`"][1]
            print_row(task.name, who, settings, f"{steps:,}", f"{seconds:.3g}", f"{ratio:.3g}")
