"""PPO's speed on each back end, by layer width and minibatch: the ground for `auto`."""

import os
from statistics import median

from driver import print_header, print_machine, print_row, train


def rate(backend: str, width: int, minibatch: int) -> float:
    results = train(
        "configs/ppo-pendulum.toml",
        f"network={{backend='{backend}', hidden=[{width}, {width}]}}",
        f"algorithm={{minibatch={minibatch}, epochs=2, rollout=64}}",
        "env.count=16",
        "run={steps=1e9, seconds=1}",
        "eval.episodes=0",
    )
    return float(results["steps"] / (results["seconds"] - results["time"]["checkpoint"]))


def main() -> None:
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    minibatches = (64, 1024)
    print_machine()
    print_header("Width", *(f"fused / torch, minibatch {size}" for size in minibatches))
    for width in (64, 256, 512, 1024, 2048):
        ratios = [
            median(rate("fused", width, size) / rate("torch", width, size) for _ in range(3))
            for size in minibatches
        ]
        print_row(width, *(f"{ratio:.2f}" for ratio in ratios))


if __name__ == "__main__":
    main()
