"""`rltrain init` and then `rltrain run`, with no edit: the last table of own_environment.md.

Its Python needs gymnasium, Box2D and, for DoorKey, minigrid.
"""

import argparse
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from driver import BINARY, ROOT, output_of, print_header, print_machine, print_row, run_command

TASKS = ROOT / "experiments" / "unseen_tasks"


@dataclass
class Case:
    name: str
    # Only the checkpoints up to this step count, so the run pauses there.
    stop_at: int | None = None


CASES = {
    "DoorKey-5x5": Case("MiniGrid-DoorKey-5x5-v0", 59_000),
    "LunarLander": Case("LunarLander-v3"),
}


def measure(label: str, case: Case, seeds: list[int], scratch: Path) -> None:
    config = scratch / f"{label}.toml"
    output_of([str(BINARY), "init", case.name, "--out", str(config), "--json"])
    at_random = output_of([str(BINARY), "check", str(config), "--json"])["players"]["random"]
    pause = [f"run.stop_at={case.stop_at}"] if case.stop_at else []
    returns, runs = [], []
    for seed in seeds:
        out = str(scratch / f"{label}-{seed}")
        runs.append(output_of(run_command(str(config), out, [f"run.seed={seed}", *pause])))
        score = [str(BINARY), "eval", "--checkpoint", out, "--trust", "--json", "--split=holdout"]
        returns.append(output_of([*score, "--episodes=100"])["metrics"]["return"])
    print_row(
        label,
        f"{max(run['steps'] for run in runs):,}",
        f"{at_random['return']:.3g}",
        ", ".join(f"{value:.3g}" for value in returns),
        f"{median(run['seconds'] for run in runs):.0f}",
    )


def main() -> None:
    cases = CASES | {path.stem: Case(f"{path}:Task") for path in sorted(TASKS.glob("*.py"))}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(cases), help=", ".join(cases))
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    arguments = parser.parse_args()
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

    print_machine()
    print_header("Task", "Steps", "Random return", "Held-out return of each seed", "Seconds")
    with tempfile.TemporaryDirectory() as scratch:
        for label in arguments.tasks:
            measure(label, cases[label], arguments.seeds, Path(scratch))


if __name__ == "__main__":
    main()
