"""Networks so small that their products are not most of the work."""

from statistics import median

from driver import print_header, print_row

from benchmarks.measuring import median_rate, rltrain, spread, take_turns, workload
from benchmarks.peers import jax


def against_jax(repeats: int) -> None:
    print_header("Task", "Width", "Million steps/s", "JAX", "Ratio", "JAX's compiling, seconds")
    for task in ("CartPole-v1", "Pendulum-v1"):
        for width in (8, 20, 32, 48):
            settings = f"env.id='{task}'", f"network.hidden=[{width}]"
            contenders = [rltrain(workload("ppo-small"), *settings), jax("ppo-small", *settings)]
            ours, theirs = take_turns(contenders, repeats)
            print_row(
                task,
                width,
                *(f"{median_rate(timings) / 1e6:.3g}" for timings in (ours, theirs)),
                spread([a.rate / b.rate for a, b in zip(ours, theirs, strict=True)], ".2f"),
                f"{median(timing.printed['compile_seconds'] for timing in theirs):.1f}",
            )


def hogwild(turns: int = 20) -> None:
    print_header("a3c.toml with two workers", "Times one worker's rate", "Turns at 1.2 or more")
    kinds = ("hogwild", "locked")
    pairs = [rltrain("configs/a3c.toml", f"sync.kind={kind}") for kind in kinds]
    alone, *others = take_turns([rltrain("configs/a3c.toml", "sync.workers=1"), *pairs], turns)
    for kind, timings in zip(kinds, others, strict=True):
        ratios = [two.rate / one.rate for one, two in zip(alone, timings, strict=True)]
        print_row(kind, spread(ratios, ".2f"), f"{sum(r >= 1.2 for r in ratios)} of {turns}")
