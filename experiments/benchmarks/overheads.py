"""What watching a run costs, and how a run grows."""

import tempfile
from statistics import median

from driver import BINARY, print_header, print_row

from benchmarks.measuring import Timing, measure, probe, rltrain, take_turns, workload

A2C = (workload("a2c-cartpole"), "run.steps=2000000")


def summary_share(timings: list[Timing]) -> str:
    return f"{median(t.printed['time']['summary'] / t.printed['seconds'] for t in timings):.2%}"


def clock_share() -> float:
    with tempfile.NamedTemporaryFile("r") as cost:
        variables = {"LD_PRELOAD": probe("clock_cost", "-shared", "-fPIC"), "CLOCK_COST": cost.name}
        seconds = rltrain(*A2C, variables=variables)().printed["seconds"]
        return float(cost.read()) / float(seconds)


def watching(repeats: int) -> None:
    print_header("Cost", "Share of the time", "Histograms computed")
    humanoid = rltrain(workload("ppo-humanoid"), "log.summaries=1")
    for name, timings in zip(
        ("ppo-humanoid: logging, with summaries in every round", "a2c-cartpole: default logging"),
        take_turns([humanoid, rltrain(*A2C)], repeats),
        strict=True,
    ):
        print_row(name, summary_share(timings), timings[0].printed["summaries"])
    print_row("a2c-cartpole: timers", f"{median(clock_share() for _ in range(repeats)):.2%}", "")
    start_up = median(measure([str(BINARY), "--version"]).seconds for _ in range(50))
    print(f"\n`rltrain --version` takes {1000 * start_up:.1f} ms.")


def growth(repeats: int) -> None:
    print_header("ppo-pendulum", "Seconds", "Peak MB")
    cases = {
        "as it is": [],
        "10 times the steps": ["run.steps=3031040"],
        "10 times the environments, and so the steps": ["run.steps=3031040", "env.count=40"],
    }
    contenders = [rltrain(workload("ppo-pendulum"), *own) for own in cases.values()]
    for name, timings in zip(cases, take_turns(contenders, repeats), strict=True):
        seconds, megabytes = (median(t.seconds for t in timings), timings[0].megabytes)
        print_row(name, f"{seconds:.3g}", f"{megabytes:.1f}")


def endurance() -> None:
    """Evaluations, checkpoints and logs included, as a user's run has them."""
    print_header("a2c.toml", "Seconds", "Peak MB")
    for steps in (10**6, 10**8):
        timing = rltrain("configs/a2c.toml", f"run.steps={steps}")()
        print_row(f"{steps:,} steps", f"{timing.seconds:.3g}", f"{timing.megabytes:.1f}")
