"""How time grows with the number of evaluations, checkpoints and trials, and what a resume costs in
memory."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from driver import BINARY, ROOT, measure, print_header, print_machine, print_row, run_command

TINY = ["sync.workers=1", "env.count=1", "eval={episodes=1, count=1, max_steps=10}"]


def evaluations(count: int, out: str, *more: str) -> list[str]:
    settings = [*TINY, f"run.steps={100 * count}", "eval.every=100", *more]
    return run_command("configs/a2c.toml", out, settings)


def kept_checkpoints(count: int, out: str) -> list[str]:
    return evaluations(count, out, f"checkpoint.keep={count // 2}")


def trials(count: int, out: str) -> list[str]:
    sweep = Path(out).with_suffix(".toml")
    sweep.write_text(
        f'extends = "{ROOT}/configs/a2c.toml"\n'
        f'[sweep]\nmethod = "random"\ntrials = {count}\nseeds = 1\nconfirm_seeds = 0\n'
        "parameters.optimizer.lr = { log = [1e-6, 1e-2] }\n"
        "parameters.algorithm.gamma = { uniform = [0.5, 1] }\n"
    )
    sets = [word for each in [*TINY, "run.steps=100", "eval.every=100"] for word in ("--set", each)]
    return [str(BINARY), "sweep", str(sweep), "--out", out, *sets]


def time_growth(name: str, make: Callable[[int, str], list[str]], count: int) -> None:
    seconds = []
    for size in (count, 10 * count):
        with tempfile.TemporaryDirectory() as scratch:
            seconds.append(measure(make(size, f"{scratch}/out"))[0])
    print_row(name, f"{count:,}", *(f"{s:.2f}" for s in seconds), f"{seconds[1] / seconds[0]:.1f}")


def resume_memory() -> None:
    steps = 10_000_000
    settings = [
        f"run.steps={steps}",
        f"algorithm={{replay={steps}, rollout=1000}}",
        "eval.episodes=0",
    ]
    with tempfile.TemporaryDirectory() as out:
        first = measure(run_command("configs/dqn.toml", out, settings))[1]
        resumed = measure([str(BINARY), "resume", out, "--set", f"run.steps={steps + 100_000}"])[1]
    print(f"\nDQN with a full replay of {steps:,} steps peaks at {first:.0f} MB,")
    print(f"and its resume at {resumed:.0f} MB: {resumed / first:.2f} times as much.")


if __name__ == "__main__":
    print_machine()
    print_header("Number of", "N", "Seconds for N", "For 10 N", "Ratio")
    time_growth("evaluations, each with its checkpoint", evaluations, 1000)
    time_growth("the same, with `checkpoint.keep` at half", kept_checkpoints, 1000)
    time_growth("trials of a sweep", trials, 300)
    resume_memory()
