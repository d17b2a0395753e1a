"""The same work in rltrain and in other trainers."""

import sys
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

from driver import ROOT, print_header, print_row

from benchmarks.measuring import Contender, Timing, fma_peak, measure, rltrain, spread, workload


def tower(inputs: int, outputs: int, width: int = 64) -> int:
    """The operations of a forward pass through two hidden layers. A backward pass is twice that."""
    return 2 * (inputs * width + width * width + width * outputs)


def on_policy(inputs: int, outputs: int, passes: int, width: int = 64) -> int:
    return passes * (tower(inputs, outputs, width) + tower(inputs, 1, width))


def sac_update(inputs: int, actions: int, width: int = 64) -> int:
    """For each sample of a batch."""
    return 4 * tower(inputs, 2 * actions, width) + 12 * tower(inputs + actions, 1, width)


# A forward pass of the 84 x 84 network. Its first layer computes no gradient of its input.
FIRST_CONVOLUTION = 2 * 20 * 20 * 32 * 256
CNN = FIRST_CONVOLUTION + 2 * (9 * 9 * 64 * 512 + 7 * 7 * 64 * 576 + 3136 * 512 + 512 * 7)

# The operations that each workload's matrix products need.
OPERATIONS = {
    "a2c-cartpole": 200_000 * (on_policy(4, 2, 3) + tower(4, 2) + tower(4, 1) / 5),
    "ppo-pendulum": 303_104 * on_policy(3, 1, 1 + 2 * 3),
    "sac-pendulum": 9_900 * 100 * sac_update(3, 1),
    "ppo-humanoid": 20_480 * on_policy(348, 17, 1 + 10 * 3),
    "ppo-image": 4096 * (2 * CNN + 4 * (3 * CNN - FIRST_CONVOLUTION)),
}
SHORT_RUNS = ("a2c-cartpole", "ppo-pendulum", "sac-pendulum")
SB3 = [sys.executable, str(ROOT / "experiments/workloads/sb3_peer.py")]
JAX = [sys.executable, str(ROOT / "experiments/workloads/jax_peer.py")]


def stable_baselines(name: str, *options: str) -> Contender:
    seeds = count(1)
    return lambda: measure([*SB3, str(ROOT / workload(name)), str(next(seeds)), *options])


def jax(name: str, *assignments: str) -> Contender:
    seeds = count(1)
    sets = [f"--set={assignment}" for assignment in assignments]
    return lambda: measure([*JAX, str(ROOT / workload(name)), str(next(seeds)), *sets])


def print_contender(name: str, who: str, timings: list[Timing], ours: float, peak: float) -> None:
    seconds = [timing.seconds for timing in timings]
    inner = [timing.printed["seconds"] for timing in timings if "seconds" in timing.printed]
    returns = [timing.printed["return"] for timing in timings if "return" in timing.printed]
    print_row(
        name,
        who,
        spread(seconds, ".3g"),
        f"{median(inner):.3g}" if inner else "",
        f"{median(seconds) / ours:.3g}",
        f"{median(timing.megabytes for timing in timings):.0f}",
        f"{median(returns):.0f}" if returns else "",
        f"{OPERATIONS[name] / 1e9 / median(seconds) / peak:.1%}",
    )


def compare(
    names: Sequence[str], repeats: int, programs: Mapping[str, Mapping[str, str]], slow: bool
) -> None:
    """`programs` has, for a workload, the name and the path of each further peer."""
    print_header(
        *("Workload", "Trainer", "Seconds", "In training", "Ratio", "Peak MB", "Return"),
        "Of the FMA peak",
    )
    peaks = []
    for name in names:
        quick: dict[str, Contender] = {"rltrain": rltrain(workload(name))}
        if "avx512_bf16" in Path("/proc/cpuinfo").read_text():
            quick["in bf16"] = rltrain(workload(name), "network.precision=bf16")
        quick |= {who: partial(measure, [path]) for who, path in programs.get(name, {}).items()}
        others: dict[str, Contender] = {
            "torch back end": rltrain(workload(name), "network.backend=torch"),
            "Stable-Baselines3": stable_baselines(name),
        }
        if name == "ppo-pendulum":
            others["JAX"] = jax(name)
        # Short runs are the noisiest, and cheap to repeat.
        turn = [*quick.items()] * (5 if name in SHORT_RUNS else 1)
        timings: dict[str, list[Timing]] = {}
        own_peaks = []
        for who, contend in (turn + [*others.items()] * slow) * repeats:
            timings.setdefault(who, []).append(contend())
            if who == "rltrain":
                own_peaks.append(fma_peak())
        ours = median(timing.seconds for timing in timings["rltrain"])
        for who, own in timings.items():
            print_contender(name, who, own, ours, median(own_peaks))
        peaks += own_peaks
    print(f"\nOne core's FMA peak: {spread(peaks)} GFLOP/s")
