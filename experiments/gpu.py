"""ppo-image on a GPU, beside Stable-Baselines3 on the same GPU and the fused kernels on the CPU."""

import argparse
import os
import sys
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.measuring import Contender, measure, rltrain, spread, take_turns, workload
from benchmarks.peers import SB3
from driver import ROOT, print_header, print_machine, print_row

WORKLOAD = workload("ppo-image")
MINIBATCH = 256


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--steps", type=int, default=49_152, help="of each run on the device")
    parser.add_argument("--threads", type=int, default=8, help="of the second run on the CPU")
    parser.add_argument("--device", default="cuda")
    arguments = parser.parse_args()
    steps, device, threads = arguments.steps, arguments.device, arguments.threads
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

    peer = [*SB3, str(ROOT / WORKLOAD), "1", f"--device={device}", f"--steps={steps}"]
    chunk = f"network.chunk={MINIBATCH // threads}"  # One for each thread.
    contenders: dict[str, Contender] = {
        f"rltrain, {device}": rltrain(WORKLOAD, f"run.steps={steps}", f"network.device={device}"),
        f"Stable-Baselines3, {device}": partial(measure, peer),
        "rltrain, one core": rltrain(WORKLOAD),
        f"rltrain, {threads} threads": rltrain(WORKLOAD, f"run.threads={threads}", chunk),
    }
    print_machine()
    print_header("Trainer", "Steps/s", "Seconds outside training", "Peak MB on the host")
    all_timings = take_turns(list(contenders.values()), arguments.repeats)
    for name, timings in zip(contenders, all_timings, strict=True):
        print_row(
            name,
            spread([timing.rate for timing in timings]),
            f"{median(timing.seconds - timing.printed['seconds'] for timing in timings):.1f}",
            f"{median(timing.megabytes for timing in timings):,.0f}",
        )


if __name__ == "__main__":
    main()
