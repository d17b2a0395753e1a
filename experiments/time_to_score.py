"""CPU seconds from `rltrain init` and `rltrain run` to a good score: time_to_score.md."""

import argparse
import json
import math
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from benchmarks.cheap_tasks import TASKS, Task
from benchmarks.trainer import LIMIT_SECONDS, Trainer, cpu_seconds
from driver import BINARY, output_of, print_header, print_machine, print_row

BUDGET_SEEDS = (1, 2, 3)

WIDE = [
    *("env.count=64", "env.normalize_observations=true", "network.hidden=[128, 128]"),
    *("algorithm.rollout=64", "algorithm.epochs=4", "algorithm.minibatch=512"),
    *("algorithm.normalize_advantages=true", "optimizer.lr={ from = 2e-3, to = 0 }"),
]
LONG_RUNS = [["run.steps=4e6"], [*WIDE, "run.steps=6e6"]]
LONG_RUN_WITH_MEMORY = [*WIDE, "network.hidden=[64]", "network.memory=gru", "run.steps=3e6"]


def best_budget(trainer: Trainer) -> int:
    """The run.steps that reaches the score soonest. It matters as the learning rate's ramp."""
    with tempfile.TemporaryDirectory() as out:
        results = output_of(trainer.command(out, ["run.seconds=1", "eval.episodes=0"]))
    longest = round(LIMIT_SECONDS * results["steps_per_second"], -4)
    steps = {longest: trainer.median_steps([f"run.steps={longest}"], BUDGET_SEEDS)}
    for budget in (factor * steps[longest] for factor in (3, 1.5, 1)):
        if budget < longest:
            steps[budget] = trainer.median_steps(
                [f"run.steps={budget}"], BUDGET_SEEDS, min(steps.values())
            )
    return int(min(steps, key=lambda budget: steps[budget]))


def trainer_of(binary: Path, task: Task, scratch: str) -> Trainer:
    config = Path(tempfile.mkdtemp(dir=scratch)) / "config.toml"
    return Trainer(binary, task, task.write_config(config, binary))


def print_ranges(tasks: Sequence[Task], baseline: Path, scratch: str) -> None:
    print_header("Task", "Random", "Best of the long runs")
    for task in tasks:
        trainer = trainer_of(baseline, task, scratch)
        checked = output_of([str(baseline), "check", str(trainer.config), "--json"])
        scores = []
        for settings in [LONG_RUN_WITH_MEMORY] if task.kind == "memory" else LONG_RUNS:
            with tempfile.TemporaryDirectory() as out:
                output_of(trainer.command(out, [*settings, "eval.episodes=100", "run.seconds=40"]))
                scores.append(trainer.score(out))
        print_row(task.name, f"{checked['players']['random']['return']:.4g}", f"{max(scores):.4g}")


def baseline_steps(trainer: Trainer, seeds: Sequence[int], record: Path) -> tuple[int, float]:
    """Its best budget, and its median steps. Runs repeat exactly, so `record` keeps both."""
    key = f"{trainer.task} {list(seeds)}"
    known = json.loads(record.read_text()) if record.exists() else {}
    if key not in known:
        budget = best_budget(trainer)
        known[key] = budget, trainer.median_steps([f"run.steps={budget}"], seeds)
        record.write_text(json.dumps(known))
    return known[key][0], known[key][1]


def init_seconds(trainer: Trainer) -> float:
    return cpu_seconds(lambda out: trainer.task.init_command(Path(out, "a.toml"), trainer.binary))


def format_seconds(seconds: float) -> str:
    return f"over {LIMIT_SECONDS}" if math.isinf(seconds) else f"{seconds:.3g}"


def compare(tasks: Sequence[Task], arguments: argparse.Namespace, scratch: str) -> None:
    print_header(
        *("Task", "Kind", "Good score", "Baseline's steps", "Baseline's seconds"),
        *("Steps", "Seconds", "Times sooner"),
    )
    ratios = {}
    for task in tasks:
        old, new = (trainer_of(binary, task, scratch) for binary in (arguments.baseline, BINARY))
        budget, old_steps = baseline_steps(old, arguments.seeds, arguments.record)
        steps = new.median_steps(arguments.set, arguments.seeds)
        before = init_seconds(old) + old.seconds_for([f"run.steps={budget}"], old_steps)
        after = init_seconds(new) + new.seconds_for(arguments.set, steps)
        ratios[task] = min(before, LIMIT_SECONDS) / after
        print_row(
            task.name + ("" if task.is_tuned else " (untuned)"),
            *(task.kind, f"{task.good:.4g}", f"{old_steps:,}", format_seconds(before)),
            *(f"{steps:,}", format_seconds(after)),
            f"{'over ' if math.isinf(before) else ''}{ratios[task]:.3g}",
        )
    print(f"\nThe median is {median(ratios.values()):.3g} times sooner.")
    if untuned := [ratio for task, ratio in ratios.items() if not task.is_tuned]:
        print(f"Over the untuned tasks, it is {median(untuned):.3g}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", type=Path, help="a build of commit 9b76013")
    parser.add_argument("--ranges", action="store_true", help="find the random and best returns")
    parser.add_argument("--tasks", nargs="+", choices=[task.name for task in TASKS])
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103, 104, 105])
    parser.add_argument("--set", action="append", default=[], help="for this build's runs")
    parser.add_argument("--record", type=Path, default=BINARY.parent / "baseline_steps.json")
    arguments = parser.parse_args()
    tasks = [task for task in TASKS if task.name in (arguments.tasks or [task.name])]

    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.ranges:
            print_ranges(tasks, arguments.baseline, scratch)
        else:
            compare(tasks, arguments, scratch)


if __name__ == "__main__":
    main()
