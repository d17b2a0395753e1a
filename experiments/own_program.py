"""The tables of own_program.md: start-up, and what a callback or a tracker costs.

Run it with a Python that has Gymnasium, and build/python on PYTHONPATH.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import rltrain
from benchmarks.measuring import spread
from driver import ROOT, print_header, print_machine, print_row, run_command, run_parts

REPEATS = 3
TRACKERS = ROOT / ".deps/trackers/bin/python"
# An environment that notes the time of each step.
PROBE = """
import time
{imports}
from gymnasium.envs.classic_control import CartPoleEnv
class Probe(CartPoleEnv):
    def step(self, action):
        with open("steps", "a") as file:
            print(time.time(), file=file)
        return super().step(action)
"""


def seconds_to_first_step(command: list[str], directory: Path) -> float:
    start = time.time()
    subprocess.run(command, cwd=directory, check=True, capture_output=True)
    first = float((directory / "steps").read_text().split()[0])
    (directory / "steps").unlink()
    return first - start


def start_up() -> None:
    print_header("Its module imports", "Import and make, s", "To a run's first step, s", "Ratio")
    alone = [sys.executable, "-c", "import probe; env = probe.Probe(); env.reset(); env.step(0)"]
    env = f"env={{kind='gymnasium', id='probe:Probe', python='{sys.executable}', path=['.']}}"
    for name, imports in (("Gymnasium", ""), ("PyTorch too", "import torch")):
        with tempfile.TemporaryDirectory() as scratch:
            directory = Path(scratch)
            (directory / "probe.py").write_text(PROBE.format(imports=imports))
            bare, ours = [], []
            for turn in range(2 * REPEATS + 1):
                run = run_command("configs/ppo.toml", f"run-{turn}", [env, "run.steps=1"])
                bare.append(seconds_to_first_step(alone, directory))
                ours.append(seconds_to_first_step(run, directory))
        ratios = [b / a for a, b in zip(bare, ours, strict=True)]
        print_row(name, spread(bare, ".2f"), spread(ours, ".2f"), spread(ratios, ".2f"))


def timed_run(steps: int, tracker: str = "", **options: Any) -> tuple[float, float]:
    """The run's own seconds, and those of the whole call."""
    log = {"to": [tracker], "python": TRACKERS} if tracker else {}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(
            MLFLOW_TRACKING_URI=f"file://{scratch}/store",
            MLFLOW_DISABLE_TELEMETRY="true",
            WANDB_MODE="offline",
            WANDB_DIR=scratch,
            WANDB_ERROR_REPORTING="false",
        )
        keys, start = {"run.steps": steps, "log": log}, time.perf_counter()
        run = rltrain.train("ppo", out=f"{scratch}/run", overrides=keys, progress=False, **options)
        return run.results["seconds"], time.perf_counter() - start


def overheads() -> None:
    steps = round(200_000 * 10 / timed_run(200_000)[0])
    contenders: dict[str, Callable[[], tuple[float, float]]] = {
        "Nothing": partial(timed_run, steps),
        "A callback that does nothing": partial(timed_run, steps, callback=lambda _: None),
        "MLflow, to a local folder": partial(timed_run, steps, "mlflow"),
        "Weights & Biases, offline": partial(timed_run, steps, "wandb"),
    }
    turns = [[contend() for contend in contenders.values()] for _ in range(REPEATS)]
    print_header("With", "Seconds", "Ratio, in training", "Ratio, for the whole call")
    for i, name in enumerate(contenders):
        ratios = (spread([turn[i][k] / turn[0][k] for turn in turns], ".3f") for k in (0, 1))
        print_row(name, spread([turn[i][0] for turn in turns], ".2f"), *ratios)


if __name__ == "__main__":
    print_machine()
    run_parts(__doc__, {"start": start_up, "overheads": overheads})
