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


def rate(network: tuple[str, ...], minibatch: int, seconds: float, *backend: str) -> float:
    results = train(
        *network,
        *backend,
        f"algorithm={{minibatch={minibatch}, epochs=2, rollout=64}}",
        "env.count=16",
        f"run={{steps=1e9, seconds={seconds}}}",
        "eval.episodes=0",
    )
    return float(results["steps"] / (results["seconds"] - results["time"]["checkpoint"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="parts of network names; by default all")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1, help="of each run")
    parser.add_argument("--device", default="cpu", help="libtorch's")
    arguments = parser.parse_args()
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)

    def ratio(network: tuple[str, ...], minibatch: int) -> float:
        work = network, minibatch, arguments.seconds
        fused = rate(*work, "network.backend=fused")
        return fused / rate(*work, "network.backend=torch", f"network.device={arguments.device}")

    minibatches = (64, 1024)
    print_machine()
    print_header("Network", *(f"fused / torch, minibatch {size}" for size in minibatches))
    for name, network in NETWORKS.items():
        if arguments.only and not any(part in name for part in arguments.only):
            continue
        turns = range(arguments.repeats)
        ratios = [median(ratio(network, size) for _ in turns) for size in minibatches]
        print_row(name, *(f"{ratio:.2f}" for ratio in ratios))


if __name__ == "__main__":
    main()
