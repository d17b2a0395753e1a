"""PPO's speed on each back end, by network and minibatch: the ground for `auto`."""

import argparse
import os
from statistics import median

from driver import print_header, print_machine, print_row, train

PIXELS = ("configs/ppo-pixels.toml", "sync.workers=1")
# A config and its overrides.
NETWORKS = {
    **{
        f"dense, {n}-{n}": ("configs/ppo-pendulum.toml", f"network.hidden=[{n}, {n}]")
        for n in (64, 256, 512, 1024, 2048)
    },
    "LSTM of 256": ("configs/ppo-memory.toml", "network={memory='lstm', memory_size=256}"),
    "CNN on 10 x 10": PIXELS,
    "CNN on 64 x 64": (*PIXELS, "env.options.size=64"),
}


def rate(backend: str, network: tuple[str, ...], minibatch: int) -> float:
    results = train(
        *network,
        f"network.backend={backend}",
        f"algorithm={{minibatch={minibatch}, epochs=2, rollout=64}}",
        "env.count=16",
        "run={steps=1e9, seconds=1}",
        "eval.episodes=0",
    )
    return float(results["steps"] / (results["seconds"] - results["time"]["checkpoint"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="parts of network names; by default all")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)

    minibatches = (64, 1024)
    print_machine()
    print_header("Network", *(f"fused / torch, minibatch {size}" for size in minibatches))
    for name, network in NETWORKS.items():
        if arguments.only and not any(part in name for part in arguments.only):
            continue
        turns = range(arguments.repeats)
        ratios = [
            median(rate("fused", network, size) / rate("torch", network, size) for _ in turns)
            for size in minibatches
        ]
        print_row(name, *(f"{ratio:.2f}" for ratio in ratios))


if __name__ == "__main__":
    main()
