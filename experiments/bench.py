"""Speed against peers, memory and start-up. Run by `make bench`, on a quiet machine.

Contenders take turns, so that a drift in the machine's speed touches all alike. Rates leave out
start-up, which would count heavily against the peers.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from driver import (
    BINARY,
    ROOT,
    Results,
    output_of,
    print_header,
    print_machine,
    print_row,
    run_command,
    train,
)

A2C = "experiments/workloads/a2c-cartpole.toml"
A3C = ("configs/a3c.toml", "run.steps=200000")
A3C_WIDER = (*A3C, "network.hidden=[64, 64]")
MEMORY = ("configs/ppo-memory.toml", "run.steps=20000", "eval.episodes=0")
SAC = "experiments/workloads/sac-pendulum.toml"
SB3_SAC = [sys.executable, str(ROOT / "experiments/workloads/sb3_sac_pendulum.py")]
SB3_A2C = [sys.executable, str(ROOT / "experiments/workloads/sb3_a2c_cartpole.py")]

BARE_CARTPOLE = [sys.executable, str(ROOT / "experiments/workloads/bare_cartpole.py")]
BRIDGED = ("env.kind=gymnasium", f"env.python={sys.executable}", "env.count=16", "run.steps=200000")
HUMANOID = "experiments/workloads/ppo-humanoid.toml"

# For each workload: rltrain, the peer's name, and the peer.
WORKLOADS: dict[str, tuple[Callable[[], Results], str, Callable[[], Results]]] = {
    "a3c.toml": (
        lambda: train(*A3C),
        "torch back end",
        lambda: train(*A3C, "network.backend=torch"),
    ),
    "a3c.toml, 64-64": (
        lambda: train(*A3C_WIDER),
        "torch back end",
        lambda: train(*A3C_WIDER, "network.backend=torch"),
    ),
    "ppo-memory.toml": (
        lambda: train(*MEMORY),
        "torch back end",
        lambda: train(*MEMORY, "network.backend=torch"),
    ),
    "a2c-cartpole": (lambda: train(A2C), "Stable-Baselines3", lambda: output_of(SB3_A2C)),
    "sac-pendulum": (lambda: train(SAC), "Stable-Baselines3", lambda: output_of(SB3_SAC)),
    "a2c-cartpole, 16 through the bridge": (
        lambda: train(A2C, *BRIDGED),
        "bare Python loop",
        lambda: output_of(BARE_CARTPOLE),
    ),
    "ppo-humanoid": (
        lambda: train(HUMANOID),
        "physics alone",
        lambda: output_of([str(BINARY), "check", str(ROOT / HUMANOID), "--json"]),
    ),
}


def spread(rates: list[float]) -> str:
    return f"{median(rates):,.0f} ({min(rates):,.0f} to {max(rates):,.0f})"


def peak_megabytes(config: str) -> float:
    """Read from /proc as it runs: getrusage would include this interpreter's own memory."""
    peak = 0
    with tempfile.TemporaryDirectory() as out:
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(run_command(config, out, []), stdout=quiet, stderr=quiet)
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            if found := re.search(r"VmHWM:\s*(\d+) kB", status):
                peak = int(found[1])
            time.sleep(0.001)
    return peak * 1024 / 1e6


def version_milliseconds() -> float:
    start = time.perf_counter()
    subprocess.run([BINARY, "--version"], check=True, stdout=subprocess.DEVNULL)
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("only", nargs="*", help="parts of workload names; by default all")
    arguments = parser.parse_args()
    # Settings that hold OpenBLAS to older kernels would slow only the peers.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)

    print_machine()
    print_header("Workload", "rltrain, steps/s", "Peer", "Peer, steps/s", "Ratio of medians")
    for workload, (ours, peer_name, peer) in WORKLOADS.items():
        if arguments.only and not any(part in workload for part in arguments.only):
            continue
        turns = [(ours(), peer()) for _ in range(arguments.repeats)]
        own, other = ([turn[i]["steps_per_second"] for turn in turns] for i in (0, 1))
        ratio = median(own) / median(other)
        print_row(workload, spread(own), peer_name, spread(other), f"{ratio:.3g}")

    print()
    for config in ("configs/a3c.toml", A2C):
        print(f"Peak memory of {config}: {peak_megabytes(config):.1f} MB")
    print(f"rltrain --version: {median(version_milliseconds() for _ in range(50)):.1f} ms")


if __name__ == "__main__":
    main()
