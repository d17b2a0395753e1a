"""Large minibatches, one worker's threads, convolutions, and a replay of pictures."""

import os
import subprocess
import sys
from functools import partial
from statistics import median

from driver import BINARY, ROOT, print_header, print_row

from benchmarks.measuring import (
    Timing,
    fma_peak,
    median_rate,
    rltrain,
    side_by_side,
    spread,
    take_turns,
    workload,
)
from benchmarks.peers import sac_update

MANY = workload("ppo-many")
# The operations for each step: one pass to act or to value, and three to learn.
MANY_OPERATIONS = 4 * 2 * 128 * (4 + 2 + 4 + 1)
SAC_OPERATIONS = 500 / 600 * 256 * sac_update(17, 6, 256)
THREADED = {
    "sac-halfcheetah": (workload("sac-halfcheetah"),),
    "ppo-image": (workload("ppo-image"), "run.steps=1024"),
    "ppo-many, minibatch 32,768": (MANY, "algorithm.minibatch=32768"),
    "ppo-humanoid, 8 environments": (
        workload("ppo-humanoid"),
        *("env.count=8", "algorithm={rollout=256, minibatch=256}", "run.steps=4096"),
    ),
}


def ratios_to(first: list[Timing], own: list[Timing], factor: int = 1) -> str:
    return spread([factor * b.rate / a.rate for a, b in zip(first, own, strict=True)], ".2f")


def minibatches(repeats: int) -> None:
    sizes = (256, 1024, 4096, 32_768)
    contenders = [rltrain(MANY, f"algorithm.minibatch={size}") for size in sizes]
    *timings, torch = take_turns([*contenders, rltrain(MANY, "network.backend=torch")], repeats)
    peak = median(fma_peak() for _ in range(9))
    print_header("Minibatch", "Steps/s", "Ratio", "Of the FMA peak")
    rows = {f"{size:,}": own for size, own in zip(sizes, timings, strict=True)}
    for name, own in (rows | {"256, on the torch back end": torch}).items():
        share = median_rate(own) * MANY_OPERATIONS / 1e9 / peak
        print_row(name, spread([t.rate for t in own]), ratios_to(timings[0], own), f"{share:.0%}")


def threads(repeats: int) -> None:
    print_header("Workload", "1 thread, steps/s", "2 threads", "2 unrelated runs")
    rates = {}
    for name, run in THREADED.items():
        single = rltrain(*run)
        one, two, apart = take_turns(
            [single, rltrain(*run, "run.threads=2"), partial(side_by_side, single)], repeats
        )
        print_row(
            name, spread([t.rate for t in one]), ratios_to(one, two), ratios_to(one, apart, 2)
        )
        rates[name] = median_rate(one), median(fma_peak() for _ in range(9))
    rate, peak = rates["sac-halfcheetah"]
    print(
        f"\nsac-halfcheetah on one thread: {rate * SAC_OPERATIONS / 1e9 / peak:.0%} of the FMA peak"
    )


def convolutions() -> None:
    """oneDNN is among this Python's packages."""
    build = ROOT / ".deps" / "build"
    program = BINARY.parent / "probes" / "convolutions"
    program.parent.mkdir(exist_ok=True)
    sources = ROOT / "experiments/probes/convolutions.cpp", BINARY.parent / "lib/librltrain_core.a"
    command = [f"{build}/bin/c++", "-std=c++20", "-O2", f"-I{ROOT}/lib", "-o", str(program)]
    for prefix in (build, sys.prefix):
        command += [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    libraries = [f"-l{name}" for name in ("dnnl", "fmt", "hwy", "iconv", "isal", "spdlog")]
    subprocess.run([*command, *sources, *libraries], check=True)
    print_header("Layer", "Precision", "rltrain", "GFLOP/s", "oneDNN", "With its reorders")
    sys.stdout.flush()
    subprocess.run(program, check=True, env={**os.environ, "OMP_NUM_THREADS": "1"})


def replay() -> None:
    """Fills it with random actions. The last checkpoint needs 7 GB of temporary space."""
    algorithm = "algorithm={kind='dqn', replay=1e6, warmup=1_090_000, rollout=125}"
    unset = "unset=['algorithm.epochs', 'algorithm.minibatch']"
    timing = rltrain(workload("ppo-image"), unset, algorithm, "run.steps=1.1e6")()
    print(
        f"DQN with a full replay of a million 4 x 84 x 84 observations: {timing.megabytes:,.0f} MB"
    )
