"""Finds when a run first reaches a task's good score, and the CPU time that it took."""

import math
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median, median_high

from driver import output_of

from benchmarks.cheap_tasks import Task

EPISODES = ["--episodes=300", "--seed=7777", "--set=eval.count=100"]
LIMIT_SECONDS = 60


def cpu_seconds(command_for: Callable[[str], Sequence[str]]) -> float:
    """The median CPU time of a whole process. `command_for` takes a directory for its output."""
    times: list[float] = []
    while len(times) < 15 and sum(times) < 1:
        with tempfile.TemporaryDirectory() as out:
            command = command_for(out)
            process = subprocess.Popen(
                command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode != 0:
            raise SystemExit(f"{' '.join(command)} failed")
        times.append(usage.ru_utime + usage.ru_stime)
    return median(times)


@dataclass
class Trainer:
    """One binary, and the config that its `init` wrote for a task."""

    binary: Path
    task: Task
    config: Path

    def command(self, out: str, settings: Sequence[str]) -> list[str]:
        sets = [f"--set={setting}" for setting in settings]
        return [str(self.binary), "run", str(self.config), "--out", out, "--json", *sets]

    def score(self, checkpoint: str) -> float:
        command = [str(self.binary), "eval", "--checkpoint", checkpoint, "--trust", "--json"]
        return float(output_of([*command, *EPISODES])["metrics"]["return"])

    def progress(self, settings: Sequence[str]) -> Iterator[tuple[int, float, float]]:
        """The steps, seconds and score of a run, at pauses that are a tenth further each time."""
        with tempfile.TemporaryDirectory() as out:
            results = output_of(self.command(out, [*settings, "eval.episodes=0", "run.stop_at=1"]))
            while True:
                steps = results["steps"]
                seconds = sum(results["time"][phase] for phase in ("env", "predict", "train"))
                yield steps, seconds, self.score(f"{out}/checkpoints/last.safetensors")
                if results["stop_reason"] != "stop_at":
                    return
                pause = f"--set=run.stop_at={steps + steps // 10 + 1}"
                results = output_of([str(self.binary), "resume", out, "--json", pause])

    def steps_to_score(self, settings: Sequence[str], most: float = math.inf) -> float:
        """Infinite if the run ends, or passes the time limit or `most` steps, before it."""
        for steps, seconds, score in self.progress(settings):
            if score >= self.task.good:
                return steps
            if seconds > LIMIT_SECONDS or steps >= most:
                break
        return math.inf

    def median_steps(
        self, settings: Sequence[str], seeds: Sequence[int], most: float = math.inf
    ) -> float:
        """Stops as soon as the median is known to be infinite."""
        found: list[float] = []
        for seed in seeds:
            found.append(self.steps_to_score([*settings, f"run.seed={seed}"], most))
            if 2 * found.count(math.inf) >= len(seeds):
                return math.inf
        return median_high(found)

    def seconds_for(self, settings: Sequence[str], steps: float) -> float:
        """The CPU time of a whole process that trains for `steps`, and does not evaluate."""
        if math.isinf(steps):
            return steps
        pause = [*settings, "eval.episodes=0", f"run.stop_at={steps}"]
        return cpu_seconds(lambda out: self.command(out, pause))
