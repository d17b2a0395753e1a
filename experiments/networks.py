"""The speed table of networks.md. Its Python needs Stable-Baselines3."""

import sys

from benchmarks.measuring import rltrain, spread, take_turns, workload
from benchmarks.peers import stable_baselines
from driver import print_header, print_machine, print_row

REPEATS = 3


def main() -> None:
    print_machine()
    print_header("Minibatch", "Trainer", "Steps/s", "Ratio")
    for size in (64, 512):
        keys = f"algorithm.minibatch={size}", f"env.python={sys.executable}"
        contenders = {
            "Stable-Baselines3": stable_baselines("ppo-transformer", f"--minibatch={size}"),
            "rltrain, as a torch layer": rltrain(workload("ppo-transformer"), *keys),
            "rltrain, in built-in layers": rltrain(workload("ppo-transformer-built-in"), *keys),
        }
        timings = take_turns(list(contenders.values()), REPEATS)
        for name, own in zip(contenders, timings, strict=True):
            ratios = [b.rate / a.rate for a, b in zip(timings[0], own, strict=True)]
            print_row(size, name, spread([timing.rate for timing in own]), spread(ratios, ".2f"))


if __name__ == "__main__":
    main()
