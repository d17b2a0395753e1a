"""Timing whole processes, in turns, so that a drift in the machine's speed touches all alike."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from math import nan
from pathlib import Path
from statistics import mean, median

from driver import BINARY, ROOT, Results, run_command


@dataclass
class Timing:
    seconds: float
    megabytes: float
    printed: Results  # The last line of stdout, if that is a JSON object.

    @property
    def rate(self) -> float:
        """Steps in a second of training, without start-up."""
        return float(self.printed["steps_per_second"])


Contender = Callable[[], Timing]


@cache
def probe(name: str, *flags: str) -> str:
    """Builds one of experiments/probes/."""
    program = BINARY.parent / "probes" / name
    program.parent.mkdir(exist_ok=True)
    source = ROOT / "experiments" / "probes" / f"{name}.c"
    subprocess.run(["cc", "-O2", "-march=native", *flags, source, "-o", program], check=True)
    return str(program)


def fma_peak() -> float:
    return float(subprocess.check_output(probe("fma_peak")))


def workload(name: str) -> str:
    return f"experiments/workloads/{name}.toml"


def measure(command: Sequence[str], variables: Mapping[str, str] | None = None) -> Timing:
    settings = [f"{name}={value}" for name, value in (variables or {}).items()]
    with tempfile.NamedTemporaryFile("r") as report:
        done = subprocess.run(
            [probe("measure"), report.name, *(["env", *settings] if settings else []), *command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
        )
        if done.returncode != 0:
            raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
        seconds, kilobytes = map(float, report.read().split())
    start = done.stdout.rfind("\n{") + 1
    printed = json.loads(done.stdout[start:]) if done.stdout[start:].startswith("{") else {}
    return Timing(seconds, kilobytes * 1024 / 1e6, printed)


def late_return(run: Path) -> float:
    """The mean over the logging points in the last tenth of a run."""
    lines = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    late = [line for line in lines if line["step"] >= 0.9 * lines[-1]["step"]]
    return float(mean([x["episode_return"] for x in late if "episode_return" in x] or [nan]))


def rltrain(
    config: str, *assignments: str, ranks: int = 1, variables: Mapping[str, str] | None = None
) -> Contender:
    def contend() -> Timing:
        with tempfile.TemporaryDirectory() as out:
            timing = measure(run_command(config, out, assignments, ranks), variables)
            timing.printed["return"] = late_return(Path(out))
        return timing

    return contend


def take_turns(contenders: Sequence[Contender], repeats: int) -> list[list[Timing]]:
    """Each contender's timings."""
    turns = [[contend() for contend in contenders] for _ in range(repeats)]
    return [list(own) for own in zip(*turns, strict=True)]


def side_by_side(contend: Contender) -> Timing:
    """The slower of two unrelated runs at once: what two threads in step could reach."""
    with ThreadPoolExecutor(2) as pool:
        return min(pool.map(lambda _: contend(), range(2)), key=lambda timing: timing.rate)


def median_rate(timings: Sequence[Timing]) -> float:
    return median(timing.rate for timing in timings)


def spread(values: Sequence[float], form: str = ",.0f") -> str:
    return f"{median(values):{form}} ({min(values):{form}} to {max(values):{form}})"
