"""One way of running against another, by steps/s."""

from functools import partial
from statistics import median

from driver import BINARY, ROOT, print_header, print_row

from benchmarks.measuring import (
    Contender,
    measure,
    median_rate,
    rltrain,
    side_by_side,
    spread,
    take_turns,
    workload,
)

A3C = ("configs/a3c.toml", "run.steps=200000")
MEMORY = ("configs/ppo-memory.toml", "run.steps=20000", "eval.episodes=0")
PENDULUM = (workload("ppo-pendulum"), "run.steps=3031040")
HUMANOID = workload("ppo-humanoid")
TORCH = "network.backend=torch"

Pairs = dict[tuple[str, str], tuple[Contender, Contender]]

SCALING = {
    "ppo-pendulum, ten times as long": (PENDULUM, 1),
    "ppo-humanoid": ((HUMANOID,), 1),
    "ppo-humanoid, as ranks": ((HUMANOID, "sync.kind=allreduce"), 2),
}

PARTS: Pairs = {
    ("a3c.toml", "torch back end"): (rltrain(*A3C), rltrain(*A3C, TORCH)),
    ("ppo-memory.toml", "torch back end"): (rltrain(*MEMORY), rltrain(*MEMORY, TORCH)),
    ("ppo-humanoid", "physics alone"): (
        rltrain(HUMANOID),
        partial(measure, [str(BINARY), "check", str(ROOT / HUMANOID), "--json"]),
    ),
}


def compare(pairs: Pairs, repeats: int) -> None:
    print_header("Run", "Steps/s", "Against", "Steps/s", "Ratio")
    for (name, other_name), contenders in pairs.items():
        own, other = take_turns(contenders, repeats)
        print_row(
            name,
            spread([timing.rate for timing in own]),
            other_name,
            spread([timing.rate for timing in other]),
            f"{median_rate(own) / median_rate(other):.3g}",
        )


def scale(repeats: int) -> None:
    print_header("Workload", "1 worker, steps/s", "2 workers", "Waiting", "2 unrelated runs")
    for name, (run, ranks) in SCALING.items():
        single = rltrain(*run)
        double = rltrain(*run, f"sync.workers={2 // ranks}", ranks=ranks)
        one, two, apart = take_turns([single, double, partial(side_by_side, single)], repeats)
        print_row(
            name,
            spread([timing.rate for timing in one]),
            spread([b.rate / a.rate for a, b in zip(one, two, strict=True)], ".2f"),
            f"{median(t.printed['time']['sync'] / t.printed['seconds'] for t in two):.0%}",
            spread([2 * b.rate / a.rate for a, b in zip(one, apart, strict=True)], ".2f"),
        )
