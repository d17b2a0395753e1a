"""One way of running against another, by steps/s."""

import sys
from functools import partial

from driver import BINARY, ROOT, print_header, print_row

from benchmarks.measuring import (
    Contender,
    measure,
    median_rate,
    rltrain,
    spread,
    take_turns,
    workload,
)

A3C = ("configs/a3c.toml", "run.steps=200000")
MEMORY = ("configs/ppo-memory.toml", "run.steps=20000", "eval.episodes=0")
PENDULUM = (workload("ppo-pendulum"), "run.steps=3031040")
HUMANOID = workload("ppo-humanoid")
TORCH = "network.backend=torch"
BRIDGED = ("env.kind=gymnasium", f"env.python={sys.executable}", "env.count=16")
BARE_CARTPOLE = [sys.executable, str(ROOT / "experiments/workloads/bare_cartpole.py")]

Pairs = dict[tuple[str, str], tuple[Contender, Contender]]

SCALING: Pairs = {
    ("ppo-pendulum, ten times as long, 2 workers", "1 worker"): (
        rltrain(*PENDULUM, "sync.workers=2"),
        rltrain(*PENDULUM),
    ),
    ("ppo-humanoid, 2 workers", "1 worker"): (
        rltrain(HUMANOID, "sync.workers=2"),
        rltrain(HUMANOID),
    ),
    ("ppo-humanoid, 2 ranks", "1 worker"): (
        rltrain(HUMANOID, "sync.kind=allreduce", ranks=2),
        rltrain(HUMANOID),
    ),
}

PARTS: Pairs = {
    ("a3c.toml", "torch back end"): (rltrain(*A3C), rltrain(*A3C, TORCH)),
    ("ppo-memory.toml", "torch back end"): (rltrain(*MEMORY), rltrain(*MEMORY, TORCH)),
    ("a2c-cartpole, 16 through the bridge", "bare Python loop"): (
        rltrain(workload("a2c-cartpole"), *BRIDGED),
        partial(measure, BARE_CARTPOLE),
    ),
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
