"""Random search, halving, TPE and PBT at an equal budget of steps. See search_methods.md.

It runs or continues its sweeps in runs/search-methods. TPE needs Optuna in this interpreter.
"""

import statistics
import sys

from driver import BINARY, ROOT, Results, output_of, print_header, print_machine, print_row

TASKS = ("search-pendulum", "search-acrobot")
REPEATS = range(101, 111)
# Each spends the steps of 21 whole runs. Halving's trials cost 1/9 + 1/3 x 2/9 + 1/9 x 2/3 of one.
METHODS = {
    "random": ["trials=21"],
    "halving": ["trials=81"],
    "tpe": ["trials=21", f"python='{sys.executable}'"],
    "pbt": ["population=21"],
}


def sweep(task: str, method: str, repeat: int) -> Results:
    """A repeat has its own draws and its own seed, which all methods share."""
    keys = [f"sweep.{key}" for key in (f"method={method}", f"seeds=[{repeat}]", *METHODS[method])]
    sets = [word for key in (*keys, f"run.seed={repeat}") for word in ("--set", key)]
    file, out = (
        ROOT / f"experiments/sweeps/{task}.toml",
        f"runs/search-methods/{task}-{method}-{repeat}",
    )
    return output_of([str(BINARY), "sweep", str(file), "--out", str(ROOT / out), "--json", *sets])


def steps_spent(summary: Results) -> int:
    trials = summary["trials"]
    return sum(
        run["steps"] - t.get("forked_at", 0) for t in trials for run in t["runs"] if "steps" in run
    )


def mean_and_error(values: list[float]) -> str:
    return f"{statistics.mean(values):.1f} ± {statistics.stdev(values) / len(values) ** 0.5:.1f}"


def main() -> None:
    print_machine()
    titles = (
        "Million steps",
        "Search score",
        "Confirmed",
        "Median",
        "Worst",
        "Less random's",
        "Wins",
    )
    print_header("Task", "Method", *titles)
    for task in TASKS:
        baseline: list[float] = []
        for method in METHODS:
            summaries = [sweep(task, method, repeat) for repeat in REPEATS]
            scores = [summary["best"]["confirmed"] for summary in summaries]
            baseline = baseline or scores
            gains = [own - other for own, other in zip(scores, baseline, strict=True)]
            print_row(
                task.removeprefix("search-"),
                method,
                f"{statistics.mean(map(steps_spent, summaries)) / 1e6:.2f}",
                mean_and_error([summary["best"]["score"] for summary in summaries]),
                mean_and_error(scores),
                f"{statistics.median(scores):.1f}",
                f"{min(scores):.1f}",
                *(
                    ("", "")
                    if scores is baseline
                    else (mean_and_error(gains), sum(g > 0 for g in gains))
                ),
            )


if __name__ == "__main__":
    main()
