"""How much longer sweeps/a2c.toml takes than its runs' own time divided by the jobs."""

import os
import tempfile
import time

from driver import BINARY, ROOT, output_of, print_machine


def main() -> None:
    print_machine()
    jobs = len(os.sched_getaffinity(0))
    file = ROOT / "experiments/sweeps/a2c.toml"
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        words = [f"--jobs={jobs}", "--set", "sweep.confirm_seeds=0", "--json"]
        sweep = output_of([str(BINARY), "sweep", str(file), "--out", out, *words])
        wall = time.perf_counter() - start
    seconds = [run["seconds"] for trial in sweep["trials"] for run in trial["runs"]]
    ideal = sum(seconds) / jobs
    print(f"{len(seconds)} runs on {jobs} jobs: {wall:.1f} s against {ideal:.1f} s")
    print(f"Overhead: {wall / ideal - 1:.1%}")


if __name__ == "__main__":
    main()
