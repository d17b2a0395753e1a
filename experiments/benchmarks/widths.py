"""ppo-pendulum at other widths, and with the vectors of an older CPU."""

from driver import print_header, print_row

from benchmarks.measuring import median_rate, rltrain, take_turns, workload
from benchmarks.peers import on_policy

WIDTHS = (48, 64, 100, 256, 512)


def compare(repeats: int) -> None:
    print_header("Width", "GFLOP/s", "With AVX2", "On torch", "`auto` picks", "Of the better")
    for width in WIDTHS:
        per_step = on_policy(3, 1, 1 + 2 * 3, width)
        steps = max(round(3e10 / per_step), 16_384)
        run = (workload("ppo-pendulum"), f"network.hidden=[{width},{width}]", f"run.steps={steps}")
        picked = rltrain(*run, "run.steps=1")().printed["backend"]
        fused, avx2, torch = take_turns(
            [
                rltrain(*run, "network.backend=fused"),
                rltrain(*run, variables={"RLTRAIN_VECTOR_TARGET": "AVX2"}),
                rltrain(*run, "network.backend=torch"),
            ],
            repeats,
        )
        rates = {"fused": median_rate(fused), "torch": median_rate(torch)}
        print_row(
            width,
            *(f"{median_rate(own) * per_step / 1e9:.0f}" for own in (fused, avx2, torch)),
            picked,
            f"{rates[picked] / max(rates.values()):.0%}",
        )
