"""Held-out return of the best checkpoint, for every shipped config, over seeds 1 and up.

Runs are kept in runs/learning, and a second call goes on from there: delete it after a change.
"""

import argparse
from statistics import mean, median

from driver import ROOT, Results, output_of, print_header, print_machine, print_row, run_command

# Config, overrides, seeds, and the return that counts as solved.
CASES: list[tuple[str, list[str], int, float]] = [
    ("a3c.toml", [], 10, 475),
    ("a3c.toml", ["sync.kind=locked"], 10, 475),
    ("a3c.toml", ["sync.kind=barrier"], 10, 475),
    ("a3c.toml", ["network.backend=torch"], 5, 475),
    ("a3c-pendulum.toml", [], 5, -250),
    ("a2c.toml", [], 10, 475),
    ("ppo.toml", [], 5, 475),
    ("ppo-acrobot.toml", [], 5, -85),
    ("ppo-mountaincar.toml", [], 5, -115),
    ("ppo-pendulum.toml", [], 5, -200),
    ("ppo-memory.toml", [], 5, 475),
    ("ppo-memory.toml", ["network.memory=none"], 5, 475),
    ("ppo-pixels.toml", [], 3, 9),
    ("ppo-lunarlander.toml", [], 3, 200),
    ("ppo-halfcheetah.toml", [], 3, 4000),
    ("ppo-hopper.toml", ["run.stop_at=500000"], 3, 2200),
    ("ppo-walker2d.toml", ["run.stop_at=300000"], 3, 2500),
    ("ppo-humanoid.toml", ["run.stop_at=400000"], 3, 600),
    ("dqn.toml", [], 5, 475),
    ("dqn-acrobot.toml", [], 5, -85),
    ("dqn-mountaincar.toml", [], 5, -115),
    ("sac.toml", [], 5, -170),
    ("td3.toml", [], 5, -170),
    ("td3-mountaincar.toml", [], 5, 90),
    ("sac-halfcheetah.toml", [], 1, 8000),
    ("ddppo.toml", ["sync.workers=4"], 5, 475),
]


def train(config: str, overrides: list[str], seed: int) -> Results:
    out = (
        ROOT / "runs" / "learning" / "-".join([config.removesuffix(".toml"), *overrides, str(seed)])
    )
    command = run_command(f"configs/{config}", str(out), [*overrides, f"run.seed={seed}"])
    return output_of([*command, "--resume"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="config names; by default all")
    only = parser.parse_args().only

    print_machine()
    print_header("Config", "Steps", "Median return", "Mean", "Range", "Seeds at the bar", "Seconds")
    for config, overrides, seeds, bar in CASES:
        if only and config not in only:
            continue
        runs = [train(config, overrides, seed + 1) for seed in range(seeds)]
        returns = [run["best"]["holdout"]["return"] for run in runs]
        print_row(
            " ".join([config, *overrides]),
            f"{runs[0]['steps']:,}",
            f"{median(returns):.1f}",
            f"{mean(returns):.1f}",
            f"{min(returns):.1f} to {max(returns):.1f}",
            f"{sum(value >= bar for value in returns)} of {seeds} at {bar}",
            f"{median(run['seconds'] for run in runs):.1f}",
        )


if __name__ == "__main__":
    main()
