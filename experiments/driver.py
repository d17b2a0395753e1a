"""What the experiments share: running rltrain, and printing tables."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BINARY = ROOT / "build" / "rltrain"
MPIEXEC = ROOT / ".deps" / "build" / "bin" / "mpiexec"

Results = dict[str, Any]


def run_command(config: str, out: str, assignments: Iterable[str], ranks: int = 1) -> list[str]:
    """`config` is relative to the repository."""
    launcher = [str(MPIEXEC), "-n", str(ranks)] if ranks > 1 else []
    sets = [word for assignment in assignments for word in ("--set", assignment)]
    return [*launcher, str(BINARY), "run", str(ROOT / config), "--out", out, "--json", *sets]


def output_of(command: Sequence[str]) -> Results:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
    results: Results = json.loads(done.stdout)
    return results


def measure(command: list[str]) -> tuple[float, float]:
    """Seconds, and the peak resident memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode != 0:
        raise SystemExit(f"{' '.join(command)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1e3


def train(config: str, *assignments: str, ranks: int = 1) -> Results:
    """Trains in a directory that is then thrown away."""
    with tempfile.TemporaryDirectory() as out:
        return output_of(run_command(config, out, assignments, ranks))


def compare(runs: Iterable[Path], *options: str) -> Results:
    return output_of([str(BINARY), "compare", *map(str, runs), "--json", *options])


def format_row(cells: Iterable[object]) -> str:
    return "| " + " | ".join(map(str, cells)) + " |\n"


def format_header(titles: Sequence[str]) -> str:
    return format_row(titles) + "|" + "---|" * len(titles) + "\n"


def print_header(*titles: str) -> None:
    print(format_header(titles), end="")


def print_row(*cells: object) -> None:
    print(format_row(cells), end="", flush=True)


def run_parts(description: str | None, parts: Mapping[str, Callable[[], None]]) -> None:
    """Runs those that the command line names."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default, all")
    names = parser.parse_args().parts or list(parts)
    if unknown := set(names) - set(parts):
        parser.error(f"there is no part {', '.join(sorted(unknown))}")
    for name in names:
        parts[name]()
        print()


def print_machine() -> None:
    provenance = train("configs/a2c.toml", "run.steps=1")["provenance"]
    print("{cpu}, {cores} cores, {vector_target}, {compiler}\n".format(**provenance))
